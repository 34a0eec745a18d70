"""Matrix products; and neighbours and k-means as PyTorch's users write them, through a table."""

import torch

from jobs import Job
from peers.timing import Peers, rand


def matmul(job: Job) -> Peers:
    rows, inner, columns = job.shape
    a, b = rand((rows, inner)), rand((inner, columns))
    yield "cuBLAS", lambda: lambda: a @ b


def nearest(job: Job) -> Peers:
    points = rand((job.data["N"], job.data["D"]))
    queries = rand((job.data["Q"], job.data["D"]))
    squares = points.square().sum(1)

    def search() -> torch.Tensor:
        table = torch.addmm(squares, queries, points.T, alpha=-2)
        return table.topk(job.params["k"], largest=False)[0] + queries.square().sum(1, keepdim=True)

    yield "cuBLAS + topk", lambda: search


def kmeans_step(job: Job) -> Peers:
    points = rand((job.data["N"], job.data["D"]))
    centres = rand((job.data["K"], job.data["D"]))
    ones = torch.ones_like(points[:, :1])

    def step() -> torch.Tensor:
        labels = torch.addmm(centres.square().sum(1), points, centres.T, alpha=-2).argmin(1)
        sums = torch.zeros_like(centres).index_add_(0, labels, points)
        counts = torch.zeros_like(centres[:, :1]).index_add_(0, labels, ones)
        return torch.where(counts > 0, sums / counts, centres)

    yield "PyTorch", lambda: step
