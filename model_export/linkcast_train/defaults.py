from dataclasses import dataclass


@dataclass(frozen=True)
class GraphSize:
    entities: int
    relations: int
    facts: int


def default_values(size, model, loss):
    return dict(model=model, loss=loss, epochs=20, batch_size=128, learning_rate=0.02)
