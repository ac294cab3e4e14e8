"""drand's quicknet: a public random number every three seconds, whose signature anyone can check offline."""

import hashlib
import math
from functools import cache

CHAIN = "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971"
SERVER = "https://api.drand.sh"

_GENESIS, _PERIOD = 1692803367, 3
_KEY = (
    "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c8c4b450b6a0a6c3ac6a5776a2d106451"
    "0d1fec758c921cc22b0e17e63aaf4bcb5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a"
)
_DOMAIN = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_"


def published_at(number: int) -> int:
    """The Unix time of a drand round."""
    return _GENESIS + _PERIOD * (number - 1)


def first_after(moment: float) -> int:
    """The first drand round that is not published before `moment`."""
    return max(math.ceil((moment - _GENESIS) / _PERIOD), 0) + 1


def beacon_url(number: int, server: str = SERVER) -> str:
    return f"{server.rstrip('/')}/{CHAIN}/public/{number}"


def randomness_of(signature: str) -> str:
    return hashlib.sha256(bytes.fromhex(signature)).hexdigest()


@cache
def is_signed(number: int, signature: str) -> bool:
    """Whether drand gave this round this signature. Only one passes, so nobody can choose among several."""
    from py_arkworks_bls12381 import GT, G1Point, G2Point

    try:
        point = G1Point.from_compressed_bytes(given := bytes.fromhex(signature))
    except ValueError:
        return False
    message = G1Point.hash_to_curve(hashlib.sha256(number.to_bytes(8, "big")).digest(), _DOMAIN)
    key = G2Point.from_compressed_bytes(bytes.fromhex(_KEY))
    # Another spelling of the same point would hash to other randomness.
    return point.to_compressed_bytes() == given and GT.pairing_check([-point, message], [G2Point(), key])
