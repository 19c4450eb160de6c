"""Times PyTorch's GRU on the batches, options, device and threads of a lockstep_bench run.

    build/release/bin/lockstep_bench --device cpu --benchmark_filter=gru/ --export build/peers
    python bench/peers/time_gru.py build/peers

Prints one JSON line for each case and peer. `ms` is one batch, and `ratio` is that over lockstep's. A "step"
is the lookup, both passes and Adam, and a "score" is the forward pass, both with the ids on the device. A
"call" also takes the ids from the host and brings the scores back.

    eager         right-padded batches
    graph         the same, replayed as CUDA graphs
    packed        packed sequences, where the lengths differ
    packed-graph  the same as CUDA graphs; only if asked for
    half          graphs under fp16 autocast, with no loss scaling; only if asked for

cuDNN may use TF32 unless the case's precision is float32, and a CPU flushes subnormals as lockstep does.
Needs numpy and PyTorch.
"""

import dataclasses
import functools
from types import ModuleType

import steps
from steps import Array, Case, Peer, TorchLibrary, Work

# A GPU runs so many between synchronisations.
BATCHES_IN_A_ROW = 8


@dataclasses.dataclass(frozen=True)
class Style:
    graph: bool = False
    packed: bool = False
    half: bool = False


def batch_lengths(case: Case) -> list[list[int]]:
    lengths, size = [int(length) for length in case.data["lengths"].split()], int(case.options["batch"])
    return [lengths[first : first + size] for first in range(0, len(lengths), size)]


def is_mixed(case: Case) -> bool:
    return any(lengths[0] != lengths[-1] for lengths in batch_lengths(case))


class Batch:
    """Random ids, time first. The longest sequence comes first too."""

    def __init__(self, torch: ModuleType, case: Case, lengths: list[int], packed: bool) -> None:
        self.even = lengths[0] == lengths[-1]
        ids = torch.randint(case.shape[0], (lengths[0], len(lengths)))
        self.sizes = None
        if packed:
            ids, self.sizes, *_ = torch.nn.utils.rnn.pack_padded_sequence(ids, lengths)
        self.host_ids, self.ids = ids, ids.to(case.device, copy=True)
        self.rows = torch.arange(len(lengths), device=case.device)
        self.last = torch.tensor(lengths, device=case.device) - 1
        self.padding = (torch.arange(lengths[0], device=case.device)[:, None] > self.last)[:, :, None]
        self.labels = self.rows % 2


class Classifier:
    def __init__(self, library: TorchLibrary, case: Case, style: Style) -> None:
        torch, options = library.torch, case.options
        self.torch, self.options = torch, options
        self.autocast = functools.partial(torch.autocast, "cuda", cache_enabled=False) if style.half else None
        self.directions = 2 if options["bidirectional"] == "true" else 1
        tunes = options["tune_vectors"] == "true"
        # Only the words of a batch are updated, but for a graph, which cannot hold a sparse gradient.
        sparse = tunes and not style.graph
        hidden = int(options["hidden"])
        self.vectors = torch.nn.Embedding(*case.shape, sparse=sparse, device=case.device).requires_grad_(
            tunes
        )
        self.gru = torch.nn.GRU(
            case.shape[1], hidden, int(options["layers"]), bidirectional=self.directions == 2
        ).to(case.device)
        self.gru.train(case.data["verb"] == "step")
        self.output = torch.nn.Linear(self.directions * hidden, 2, device=case.device)
        self.dense = [*self.gru.parameters(), *self.output.parameters()]
        if tunes and not sparse:
            self.dense.append(self.vectors.weight)
        rate = float(options["learning_rate"])
        self.optimisers = [torch.optim.Adam(self.dense, rate, fused=True, capturable=style.graph)]
        if sparse:
            self.optimisers.append(torch.optim.SparseAdam([self.vectors.weight], rate))

    def pooled(self, batch: Batch) -> Array:
        rnn, pooling = self.torch.nn.utils.rnn, self.options["pooling"]
        x, packed = self.vectors(batch.ids), batch.sizes is not None
        states, finals = self.gru(rnn.PackedSequence(x, batch.sizes) if packed else x)
        if pooling == "last" and (packed or batch.even):
            return finals[-1] if self.directions == 1 else self.torch.cat([finals[-2], finals[-1]], 1)
        if pooling == "last":
            return states[batch.last, batch.rows]
        if packed:
            states = rnn.pad_packed_sequence(states)[0]
        if pooling == "max":
            return states.masked_fill(batch.padding, -2).max(0).values
        return states.masked_fill(batch.padding, 0).sum(0) / (batch.last[:, None] + 1)

    def margins(self, batch: Batch) -> Array:
        if self.autocast is None:
            return self.output(self.pooled(batch))
        with self.autocast():
            return self.output(self.pooled(batch)).float()

    def score(self, batch: Batch) -> Array:
        with self.torch.no_grad():
            return self.margins(batch)

    def step(self, batch: Batch) -> None:
        for optimiser in self.optimisers:
            optimiser.zero_grad()
        self.torch.nn.functional.cross_entropy(self.margins(batch), batch.labels).backward()
        if limit := float(self.options["clip_norm"]):
            self.torch.nn.utils.clip_grad_norm_(self.dense, limit)
        for optimiser in self.optimisers:
            optimiser.step()


def work_on(library: TorchLibrary, model: Classifier, batch: Batch, verb: str, style: Style) -> Work:
    results: list[Array] = [None]

    def compute() -> None:
        if verb == "step":
            model.step(batch)
        else:
            results[0] = model.score(batch)

    work = library.recorded(compute) if style.graph else compute

    def call() -> object:
        batch.ids.copy_(batch.host_ids, non_blocking=True)
        work()
        return results[0].cpu()

    return call if verb == "call" else work


def batch_seconds(library: TorchLibrary, case: Case, style: Style) -> float:
    torch = library.torch
    torch.set_flush_denormal(True)
    torch.backends.cudnn.allow_tf32 = case.options["precision"] == "fast"
    model = Classifier(library, case, style)
    batches = [Batch(torch, case, lengths, style.packed) for lengths in batch_lengths(case)]
    works = [work_on(library, model, batch, case.data["verb"], style) for batch in batches]
    for work in works:
        work()
    if case.device == "cpu":
        # As many tries as lockstep has epochs, however long they take.
        return min(steps.least_seconds(library, lambda: [work() for work in works]) for _ in range(3)) / len(
            works
        )
    works *= max(BATCHES_IN_A_ROW // len(works), 1)
    return steps.least_seconds(library, lambda: [work() for work in works]) / len(works)


def peer(style: Style) -> Peer:
    def takes(case: Case) -> bool:
        return (not style.graph or case.device != "cpu") and (not style.packed or is_mixed(case))

    return Peer(functools.partial(batch_seconds, style=style), takes)


PEERS = {
    "eager": peer(Style()),
    "graph": peer(Style(graph=True)),
    "packed": peer(Style(packed=True)),
    "packed-graph": peer(Style(graph=True, packed=True)),
    "half": peer(Style(graph=True, half=True)),
}

if __name__ == "__main__":
    steps.main("gru", __doc__, PEERS, TorchLibrary, optional=["packed-graph", "half"])
