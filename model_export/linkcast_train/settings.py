"""What a training run can be told. Importing this does not import torch."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

ModelName = Literal["sparsemult", "mdce", "complex", "distmult", "rescal", "convr"]
CONVOLUTIONAL = ("mdce", "convr")

Count = Annotated[int, Field(ge=1, le=10**9)]
Rate = Annotated[float, Field(ge=0, le=0.99)]
Weight = Annotated[float, Field(ge=0)]


class Settings(BaseModel):
    """Everything that shapes the trained weights. docs/training.md explains each field."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)

    model: ModelName = "sparsemult"
    dim: Annotated[int, Field(ge=1, le=65_536)] = 200
    block_size: Count = 4
    mixing: bool = True
    kernels: Count = 32
    branches: Annotated[int, Field(ge=1, le=16)] = 3
    batch_norm: bool = False
    tail_bias: bool = False
    init_scale: Annotated[float, Field(gt=0)] = 0.05

    loss: Literal["softmax", "binary"] = "softmax"
    negatives: Annotated[int, Field(ge=0)] = 0
    label_smoothing: Rate = 0.0
    max_query_weight: Annotated[float, Field(ge=1)] = 50.0
    answers_per_row: Annotated[int, Field(ge=0, le=10**9)] = 0
    input_dropout: Rate = 0.0
    feature_dropout: Rate = 0.0
    hidden_dropout: Rate = 0.0
    n3: Weight = 0.0
    dura: Weight = 0.0
    relation_prediction: Weight = 0.0
    self_margin: Weight = 0.0

    optimizer: Literal["adam", "adagrad"] = "adam"
    learning_rate: Annotated[float, Field(gt=0)] = 0.003
    matrix_rate_factor: Annotated[float, Field(gt=0)] = 1.0
    weight_decay: Weight = 0.0
    schedule: Literal["linear", "constant"] = "linear"
    batch_size: Annotated[int, Field(ge=2)] = 1024
    epochs: Count = 30
    patience: Annotated[int, Field(ge=0)] = 6
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    @model_validator(mode="after")
    def _possible(self) -> Self:
        block = {"sparsemult": self.block_size, "complex": 2}.get(self.model, 1)
        if self.dim % block:
            below = self.dim // block * block
            dims = " or ".join(str(dim) for dim in (below, below + block) if dim)
            sizes = [size for size in range(1, self.dim + 1) if self.dim % size == 0]
            other = f", or a block_size in {sizes}" if self.model == "sparsemult" else ""
            raise ValueError(
                f"blocks of {block} do not divide dim {self.dim}; use dim {dims}{other}"
            )
        if self.dura and self.model in CONVOLUTIONAL:
            raise ValueError(f"dura is defined for bilinear models, not {self.model}; use dura = 0")
        if self.self_margin and self.negatives:
            raise ValueError("self_margin needs all tails to be scored; use self_margin = 0")
        if self.answers_per_row and self.loss == "binary":
            raise ValueError("the binary loss needs all of a query's answers: answers_per_row = 0")
        if self.negatives and (self.loss, self.optimizer, self.label_smoothing) != (
            "softmax",
            "adagrad",
            0,
        ):
            raise ValueError(
                "sampled negatives need loss = softmax, optimizer = adagrad and label_smoothing = 0"
            )
        return self
