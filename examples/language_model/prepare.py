from tokenizers import Tokenizer


def tokenize(path):
    """Each line is a prompt. ortsmith adds the mask, the positions and the cache."""
    tokenizer = Tokenizer.from_file("distilgpt2/tokenizer.json").compile()
    for line in path.read_text(encoding="utf-8").splitlines():
        yield {"input_ids": [tokenizer.encode(line).ids]}
