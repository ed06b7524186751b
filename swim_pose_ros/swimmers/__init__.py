"""Following every swimmer through a clip, in one streaming pass."""
