"""Small videos and images that tests make."""

from fractions import Fraction

import av
import cv2
import numpy as np

B_FRAMES = {"x264-params": "keyint=30:bframes=3:b-adapt=0:scenecut=0"}


def picture(number, size=(96, 64)):
    """A frame that differs from every other."""
    image = np.full((size[1], size[0], 3), (number % 200, 90, 160), np.uint8)
    cv2.putText(image, str(number), (2 + number % 17, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)
    return image


def write_video(
    path,
    count=80,
    *,
    codec="libx264",
    options=B_FRAMES,
    rate=25,
    size=(96, 64),
    pixels="yuv420p",
    milliseconds=None,
    rotation=0,
    container_options=None,
):
    """`milliseconds` gives each frame's timestamp."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", container_options=container_options) as video:
        stream = video.add_stream(codec, rate, dict(options), width=size[0], height=size[1], pix_fmt=pixels)
        if milliseconds is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for number in range(count if milliseconds is None else len(milliseconds)):
            frame = av.VideoFrame.from_ndarray(picture(number, size), format="bgr24")
            if milliseconds is not None:
                frame.pts, frame.time_base = int(milliseconds[number]), Fraction(1, 1000)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def full_decode(path):
    """The time and the pixels of every frame, as a plain PyAV loop gives them."""
    with av.open(path) as video:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in video.decode(video=0)]


def write_images(folder, names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(cv2.imencode((folder / name).suffix.lower(), picture(number))[1].tobytes())
    return folder


def street(size=(160, 96), seed=0):
    """An empty scene with detail everywhere, as floats."""
    blotches = np.random.default_rng(seed).uniform(30, 220, (size[1] // 6, size[0] // 6))
    return cv2.resize(blotches, size, interpolation=cv2.INTER_CUBIC)


def filmed(scene, chance, noise=3, boxes=()):
    """One BGR frame of a scene, with a bright block for each x, y, w, h, and a sensor's noise."""
    scene = scene.copy()
    for x, y, w, h in np.asarray(boxes, int).reshape(-1, 4):
        scene[y : y + h, max(x, 0) : max(x + w, 0)] = 250
    grey = (scene + noise * chance.standard_normal(scene.shape, np.float32)).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def write_frames(path, frames, rate=1, **options):
    """An H.264 video of these BGR frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"preset": "veryfast", "threads": "1", **options}
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", rate, options, width=frames[0].shape[1], height=frames[0].shape[0])
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="bgr24")))
        video.mux(stream.encode())
    return path
