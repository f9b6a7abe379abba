"""Scratch: knobs under study."""

from types import SimpleNamespace

R = SimpleNamespace(
    steps=300,
    frames=1536,
    hidden=64,
    signals=4,
    lr=0.01,
    decay=0.3,
    offset=0.5,
    noise=0.4,
    gain=0.2,
    dropout=0.15,
    memory=1.0,
    burn=16,
    span=48,
    lr_h=0.03,
    angle=0.5,
    lr_s=0.05,
    raw_lr=0.05,
    raw_decay=0.02,
    drop_channel=0.0,
    linear=1.0,
    raw_offset=0.0,
    leak=-5.0,
    decay_h=0.3,
    mix=0.0,
)
