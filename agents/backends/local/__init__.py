"""Small pretrained models, run with CTranslate2: how they are fetched, converted and called."""
