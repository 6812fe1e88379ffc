import json
import random
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mcmot
from mcmot.store import open_features

ODD = [
    None,
    "",
    "../../elsewhere",
    "0" * 32,
    -1,
    0,
    2**62,
    float("nan"),
    float("inf"),
    True,
    [],
    [""],
    ["../x"],
    [-5],
    {},
]


def with_flipped_bytes(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    return bytes(data[: chance.choice([len(data)] * 4 + [chance.randrange(len(data))])])


def with_an_odd_value(chance, data):
    """A sound Parquet file, with one cell, column or header value that mcmot would not write."""
    table = pq.read_table(pa.BufferReader(data))
    header, columns = json.loads(table.schema.metadata[b"mcmot.features"]), table.to_pydict()
    name, odd = chance.choice([*columns, *header]), chance.choice(ODD)
    if name in header:
        header[name] = odd
    elif odd == {}:
        del columns[name]
    else:
        columns[name] = [odd] * len(table)
    stream = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, metadata={"mcmot.features": json.dumps(header)}), stream)
    return stream.getvalue().to_pybytes()


@pytest.mark.parametrize("mutate", [with_flipped_bytes, with_an_odd_value])
def test_a_mutated_manifest_is_read_or_refused_and_costs_no_file(store, mutate):
    (part,) = (store / "manifests").iterdir()
    sound, before, refused = part.read_bytes(), sorted(store.rglob("*")), 0
    for seed in range(150):
        part.write_bytes(mutate(random.Random(seed), sound))
        try:
            features = open_features(store)
        except mcmot.McmotError as error:
            assert str(store) in str(error)
            refused += 1
            continue
        with suppress(mcmot.McmotError):
            mcmot.store_info(store)
            assert all(len(view.boxes) == 9 for name in features.recordings for view in features.read(name))
    assert 50 < refused < 150
    assert sorted(store.rglob("*")) == before


def test_a_damaged_manifest_stops_prune_and_says_how_to_mend_it(store, boxes):
    (part,) = (store / "manifests").iterdir()
    part.write_bytes(b"")
    with pytest.raises(mcmot.McmotError, match=f"{part.name} is damaged .* Remove it and run"):
        mcmot.store_prune(store, confirm=bool)
    assert len(list((store / "detections").iterdir())) == 2
