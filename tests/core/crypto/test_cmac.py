import os

import numpy as np
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.cmac import CMAC
from hypothesis import example, given
from hypothesis import strategies as st

from fedloom_core.crypto.cmac import cmac


@given(st.binary(min_size=32, max_size=32), st.lists(st.binary(max_size=70), max_size=8))
@example(bytes(32), [os.urandom(length) for length in [*range(50)] * 2])
def test_tags_are_the_librarys(key, texts):
    tags = cmac(key, b"".join(texts), np.array([len(text) for text in texts], np.int64))
    for text, tag in zip(texts, tags, strict=True):
        (theirs := CMAC(AES(key))).update(text)
        theirs.verify(tag.tobytes())
