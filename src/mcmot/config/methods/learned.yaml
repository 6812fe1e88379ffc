# The default search space of `mcmot tune --method learned`. Copy it and give the copy with --space.
# The trees are refined first. Each stage here is kept only if it wins on the held-out footage.
objective: idf1+mota

name: links
shared:
  link_probability: [0.1, 0.25, 0.4, 0.55, 0.7]

then:
  # Both are skipped where no box has a confidence below 1.
  - name: false boxes
    shared:
      keep_probability: [0, 0.3, 0.5, 0.65, 0.8]

  - name: gaps
    shared:
      fill_probability: [0.3, 0.45, 0.6, 0.75, 1]
