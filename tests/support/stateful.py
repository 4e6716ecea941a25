"""Small models with state."""

import numpy as np

from support.conversions import floats, model

WORDS, WIDTH = 50, 16


def decoder():
    """With Optimum's names and a tied table. It fails unless the mask spans the past and the new tokens."""
    made = model(
        """g (int64[batch, new] input_ids, float[batch, 1, past, 16] cache, int64[batch, total] attention_mask,
              int64[batch, new] position_ids) => (float[batch, new, 50] logits, float[batch, 1, total, 16] present) {
            words = Gather(table, input_ids)
            places = Gather(positions, position_ids)
            x = Add(words, places)
            heads = Unsqueeze(x, one)
            present = Concat<axis=2>(cache, heads)
            keys = Squeeze(present, one)
            flags = Cast<to=1>(attention_mask)
            row = Unsqueeze(flags, one)
            sum = MatMul(row, keys)
            context = Tanh(sum)
            mixed = Add(x, context)
            hidden = MatMul(mixed, w)
            head = Transpose(table)
            logits = MatMul(hidden, head)
        }""",
        table=floats(WORDS, WIDTH),
        positions=floats(64, WIDTH)[::-1] / 4,
        w=floats(WIDTH, WIDTH).T / 4,
        one=np.array([1]),
    )
    names = {"cache": "past_key_values.0.key", "present": "present.0.key"}
    for value in (*made.graph.input, *made.graph.output):
        value.name = names.get(value.name, value.name)
    for node in made.graph.node:
        node.input[:], node.output[:] = ([names.get(each, each) for each in side] for side in (node.input, node.output))
    return made


def accumulator():
    """Its state keeps all of an error, so the error grows with each step."""
    return model(
        """g (float[n, 4] x, float[n, 4] h) => (float[n, 4] y, float[n, 4] next) {
            kept = Mul(h, decay)
            next = Add(kept, x)
            y = Neg(next)
        }""",
        decay=np.ones(4, np.float32),
    )
