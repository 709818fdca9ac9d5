"""Texts as vectors, by a pretrained encoder. The extra's packages are imported only on use."""
