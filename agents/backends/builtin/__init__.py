"""`builtin`: small local models and rules for English, which need no key, GPU or PyTorch."""
