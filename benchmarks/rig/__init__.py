"""What the fault and speed runs share: a stub model, worker processes and made-up fragments."""
