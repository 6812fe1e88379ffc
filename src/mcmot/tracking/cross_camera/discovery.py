"""Streams that appearance has not found, or that there is no appearance to find, by timing, lanes and sizes."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft

from mcmot.tracking.cross_camera.gates import Gate
from mcmot.tracking.cross_camera.pairs import CameraTracks
from mcmot.tracking.cross_camera.rhythm import LONGEST_LAG_SECONDS, best_echo
from mcmot.tracking.cross_camera.streams import LEAST_LINKS, Stream

_LEAST_EVIDENCE = 5.0  # if only one stream were tried, as the logarithm of a likelihood ratio
_PROBE = 400  # departures on which a stream is tried
_ALWAYS_TRIED = 600  # streams; a larger network tries a few for each gate that leads nowhere yet
_TRIED_PER_GATE = 2
_SCREEN_SECONDS = 1700
_SCREEN_BAND_SECONDS = (3, 30)  # the periods in which the rhythm of single vehicles shows


def echoing_streams(cameras: Sequence[CameraTracks], known: Sequence[Stream]) -> Iterator[Stream]:
    """The streams whose entry repeats its exit. Two gates that both have a known stream are not compared."""
    streams = _worth_trying(cameras, {gate for stream in known for gate in (stream.exit, stream.entry)})
    for stream in streams:
        probe, least_evidence = _busiest(stream), _LEAST_EVIDENCE + np.log(len(streams))
        if len(probe.entry) >= LEAST_LINKS and best_echo(probe.exit, probe.entry).stands_out(least_evidence):
            yield stream


def _busiest(stream: Stream) -> Stream:
    """The run of departures about which the entry is busiest."""
    low, high = stream.entry.reached(stream.exit.time, LONGEST_LAG_SECONDS)
    start = np.convolve(high - low, np.ones(min(_PROBE, len(low))), "valid").argmax()
    return stream.of_departures(slice(start, start + _PROBE), LONGEST_LAG_SECONDS)


def _worth_trying(cameras: Sequence[CameraTracks], taken: set[Gate]) -> list[Stream]:
    """Every stream with a free gate; in a large network, those between free gates whose counts correlate best."""
    exits = [(number, gate) for number, camera in enumerate(cameras) for gate in camera.exits]
    entries = [(number, gate) for number, camera in enumerate(cameras) for gate in camera.entries]
    left, came = (np.array([number for number, _ in gates]) for gates in (exits, entries))
    free_exit, free_entry = (np.array([gate not in taken for _, gate in gates], bool) for gates in (exits, entries))
    wanted = (left[:, None] != came) & (free_exit[:, None] | free_entry)
    if wanted.sum() > _ALWAYS_TRIED:
        wanted &= free_exit[:, None] & free_entry
    if wanted.sum() > (tried := max(_ALWAYS_TRIED, _TRIED_PER_GATE * (free_exit.sum() + free_entry.sum()))):
        score = _correlations([gate for _, gate in exits], [gate for _, gate in entries], wanted)
        wanted &= score > np.partition(score.ravel(), -tried - 1)[-tried - 1]
    return [Stream(cameras[left[m]], cameras[came[n]], exits[m][1], entries[n][1]) for m, n in np.argwhere(wanted)]


def _correlations(exits: Sequence[Gate], entries: Sequence[Gate], wanted: np.ndarray) -> np.ndarray:
    """(exits, entries) the highest correlation at any lag, in the recording's busiest half hour."""
    times = np.sort(np.concatenate([gate.time for gate in exits]))
    start = times[(np.searchsorted(times, times + _SCREEN_SECONDS) - np.arange(len(times))).argmax()]
    length = fft.next_fast_len(_SCREEN_SECONDS + LONGEST_LAG_SECONDS, real=True)
    short, long = (np.exp(-((fft.rfftfreq(length) * period) ** 2)) for period in _SCREEN_BAND_SECONDS)

    def spectra(gates: Sequence[Gate]) -> np.ndarray:
        counts = [np.histogram(gate.time, _SCREEN_SECONDS, (start, start + _SCREEN_SECONDS))[0] for gate in gates]
        spectrum = fft.rfft(counts, length) * (short - long)
        return (spectrum / (np.linalg.norm(spectrum, axis=1, keepdims=True) + 1e-9)).astype(np.complex64)

    score, arrivals = np.zeros(wanted.shape, np.float32), spectra(entries)
    for row, departures in enumerate(spectra(exits)):
        by_lag = fft.irfft(arrivals[wanted[row]] * departures.conj(), length)
        score[row, wanted[row]] = by_lag[:, np.arange(-LONGEST_LAG_SECONDS, LONGEST_LAG_SECONDS + 1)].max(axis=1)
    return score
