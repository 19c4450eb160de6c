"""Writes gru_pytorch.safetensors: what PyTorch makes of some tiny networks, for truth/gru_pytorch_test.cpp.

    python tests/support/gru_pytorch.py

Each network's state_dict is a safetensors file of its own, kept as a tensor of bytes. Its weights are floats,
and all arithmetic is in double. Gradients and trained weights are flat, in the order of parameters().
Needs PyTorch and safetensors.
"""

import copy
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch.nn import functional
from torch.nn.utils import rnn

LENGTHS = [3, 7, 1, 5, 2, 7, 4, 1, 6, 3]
WORDS = 9
# A maximum that leads by this much stays the maximum with operands of ten mantissa bits.
CLEAR_LEAD = 3e-3

Options = dict[str, Any]  # by the names of gru::Options

PLAIN: Options = {
    "shuffle": False,
    "early_stopping": 0,
    "tune_vectors": False,
    "batch": 2,
    "epochs": 2,
    "optimiser": "adam",
    "learning_rate": 0.02,
    "momentum": 0.9,
    "beta2": 0.999,
    "epsilon": 1e-8,
    "weight_decay": 0,
    "schedule": "constant",
    "clip_norm": 0,
    "clip_value": 0,
}
SGD: Options = {"optimiser": "sgd", "learning_rate": 0.1, "momentum": 0.7}
STEPS: Options = {"schedule": "step", "step_epochs": 2, "step_factor": 0.5, "batch": 6, "epochs": 5}
SINGLY: Options = {"batch": 1, "epochs": 1}
TUNED: Options = {"tune_vectors": True}


@dataclass
class Network:
    name: str
    pooling: str
    classes: int  # 0 regresses
    fits: list[Options] = field(default_factory=list)
    series: bool = False
    hidden: int = 3
    layers: int = 1
    bidirectional: bool = False
    weighted: bool = True


NETWORKS = [
    Network(
        "plain",
        "last",
        2,
        [{}, SINGLY, STEPS, SGD, SINGLY | TUNED, SINGLY | {"clip_norm": 0.5, "schedule": "cosine"}],
        hidden=5,
        weighted=False,
    ),
    Network("deep", "max", 3, [{}, TUNED | {"clip_norm": 0.5}], layers=2, bidirectional=True),
    Network("deep_series", "last", 0, [{"weight_decay": 0.3}], series=True, layers=2, bidirectional=True),
    Network(
        "two_ways",
        "mean",
        0,
        [SGD | TUNED, SGD | {"clip_norm": 1, "clip_value": 0.1}, TUNED | {"weight_decay": 0.3}],
        bidirectional=True,
    ),
    Network(
        "series",
        "max",
        2,
        [{"schedule": "cosine"}, SINGLY | SGD | {"clip_value": 0.05}, SINGLY | {"weight_decay": 0.3}],
        series=True,
    ),
    Network("stacked", "mean", 4, [{"momentum": 0.5, "beta2": 0.9, "epsilon": 1e-3}], layers=2),
]


@dataclass
class Rows:
    x: list[torch.Tensor]
    y: torch.Tensor
    weights: torch.Tensor

    def part(self, first: int, count: int) -> "Rows":
        rows = slice(first, first + count)
        return Rows(self.x[rows], self.y[rows], self.weights[rows])


def draw(network: Network) -> tuple[torch.nn.Module, Rows]:
    count = len(LENGTHS)
    modules = {} if network.series else {"embedding": torch.nn.Embedding(WORDS, 2)}
    modules["rnn"] = torch.nn.GRU(2, network.hidden, network.layers, bidirectional=network.bidirectional)
    modules["head"] = torch.nn.Linear(
        network.hidden * (1 + network.bidirectional), network.classes if network.classes > 2 else 1
    )
    # No row has the last word.
    x = [torch.randn(n, 2).double() if network.series else torch.randint(WORDS - 1, (n,)) for n in LENGTHS]
    y = torch.randperm(count) % network.classes if network.classes else 1 + torch.randn(count)
    weights = torch.randint(1, 12, (count,)) / 4 if network.weighted else torch.ones(count)
    return torch.nn.ModuleDict(modules).double(), Rows(x, y.double(), weights.double())


def states_of(model: torch.nn.Module, rows: Rows) -> tuple[list[torch.Tensor], torch.Tensor]:
    steps = [model.embedding(row) if "embedding" in model else row for row in rows.x]
    states, finals = model.rnn(rnn.pack_sequence(steps, enforce_sorted=False))
    return rnn.unpack_sequence(states), torch.cat(list(finals[-1 - model.rnn.bidirectional :]), dim=1)


def pooled_of(network: Network, model: torch.nn.Module, rows: Rows) -> torch.Tensor:
    states, finals = states_of(model, rows)
    if network.pooling == "last":
        return finals
    return torch.stack([row.mean(0) if network.pooling == "mean" else row.amax(0) for row in states])


def summed_loss(network: Network, model: torch.nn.Module, rows: Rows) -> torch.Tensor:
    margins = model.head(pooled_of(network, model, rows))
    if network.classes > 2:
        return functional.cross_entropy(margins, rows.y.long(), reduction="none") @ rows.weights
    loss = functional.binary_cross_entropy_with_logits if network.classes else functional.mse_loss
    return loss(margins[:, 0], rows.y, reduction="none") @ rows.weights


def has_clear_maxima(model: torch.nn.Module, rows: Rows) -> bool:
    best_two = [row.topk(2, dim=0).values for row in states_of(model, rows)[0] if len(row) > 1]
    return all((first - second).min() > CLEAR_LEAD for first, second in best_two)


def optimiser_of(parameters: list[torch.Tensor], options: Options, decay: float) -> torch.optim.Optimizer:
    rate, momentum = options["learning_rate"], options["momentum"]
    if options["optimiser"] == "sgd":
        return torch.optim.SGD(parameters, rate, momentum)
    return torch.optim.AdamW(parameters, rate, (momentum, options["beta2"]), options["epsilon"], decay)


def step_lazily(optimiser: torch.optim.Optimizer, vectors: torch.Tensor, words: torch.Tensor) -> None:
    """Leaves the vectors of other words, and their moments, as they were."""
    absent = ~torch.isin(torch.arange(WORDS), words)
    tensors = [vectors.data, *(moment for moment in optimiser.state[vectors].values() if moment.dim() == 2)]
    before = [tensor[absent] for tensor in tensors]
    optimiser.step()
    for tensor, old in zip(tensors, before, strict=True):
        tensor[absent] = old


def trained(network: Network, start: torch.nn.Module, rows: Rows, options: Options) -> torch.Tensor:
    model = copy.deepcopy(start)
    dense = [*model.rnn.parameters(), *model.head.parameters()]
    vectors = [model.embedding.weight] if options["tune_vectors"] else []
    optimisers = [optimiser_of(dense, options, options["weight_decay"])]
    optimisers += [optimiser_of(vectors, options, 0)] if vectors else []
    batches = [rows.part(first, options["batch"]) for first in range(0, len(LENGTHS), options["batch"])]
    schedules = []
    for optimiser in optimisers:
        if options["schedule"] == "cosine":
            steps = options["epochs"] * len(batches)
            schedules.append(torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps))
        if options["schedule"] == "step":
            steps = options["step_epochs"] * len(batches)
            schedules.append(torch.optim.lr_scheduler.StepLR(optimiser, steps, options["step_factor"]))
    for batch in batches * options["epochs"]:
        model.zero_grad()
        (summed_loss(network, model, batch) / (len(batch.x) * rows.weights.mean())).backward()
        if options["clip_norm"]:
            torch.nn.utils.clip_grad_norm_(dense + vectors, options["clip_norm"])
        if options["clip_value"]:
            torch.nn.utils.clip_grad_value_(dense + vectors, options["clip_value"])
        optimisers[0].step()
        if vectors:
            step_lazily(optimisers[1], vectors[0], torch.cat(batch.x))
        for schedule in schedules:
            schedule.step()
    return torch.nn.utils.parameters_to_vector(model.parameters()).float()


def results_of(network: Network) -> dict[str, torch.Tensor]:
    model, rows = draw(network)
    while network.pooling == "max" and not has_clear_maxima(model, rows):
        model, rows = draw(network)
    state = safetensors.torch.save({name: tensor.float() for name, tensor in model.state_dict().items()})
    pooled = pooled_of(network, model, rows)
    loss = summed_loss(network, model, rows) / rows.weights.sum()
    return {
        "state_dict": torch.frombuffer(bytearray(state), dtype=torch.uint8),
        "offsets": torch.tensor([0, *LENGTHS]).cumsum(0),
        "x": torch.cat(rows.x).to(torch.float32 if network.series else torch.int32),
        "y": rows.y,
        "weights": rows.weights,
        "pooled": pooled,
        "margins": model.head(pooled),
        "loss": loss,
        "gradient": torch.nn.utils.parameters_to_vector(torch.autograd.grad(loss, model.parameters())),
        "trained": torch.stack([trained(network, model, rows, PLAIN | fit) for fit in network.fits]),
    }


def main() -> None:
    torch.manual_seed(0)
    tensors = {f"{n.name}.{key}": value.detach() for n in NETWORKS for key, value in results_of(n).items()}
    cases = json.dumps({"plain": PLAIN, "networks": [vars(network) for network in NETWORKS]})
    Path(__file__).with_suffix(".safetensors").write_bytes(safetensors.torch.save(tensors, {"cases": cases}))


if __name__ == "__main__":
    main()
