"""How datax-web encrypts user names and passwords."""

import base64
import hashlib

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from engine.errors import SyncError

# What its application.yml ships as datasource.aes.key, and most sites keep.
PUBLISHED_KEY = "AD42F6697B035B75"

_BLOCK_BYTES = 16


class WrongKeyError(SyncError):
    def __init__(self) -> None:
        super().__init__(
            "Its account cannot be decrypted: "
            "give datasource.aes.key, from datax-web's application.yml, as --aes-key."
        )


def opens(text: str, key: str) -> bool:
    try:
        return decrypt(text, key) != text
    except WrongKeyError:
        return False


def decrypt(text: str, key: str) -> str:
    """Text that is not in the form of ciphertext was pasted in plain, and stays as it is."""
    try:
        sealed = base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        return text
    if not sealed or len(sealed) % _BLOCK_BYTES:
        return text
    # Java's SHA1PRNG, seeded with the setting, gives this as its first bytes.
    secret = hashlib.sha1(hashlib.sha1(key.encode()).digest()).digest()[:_BLOCK_BYTES]
    cipher = Cipher(algorithms.AES(secret), modes.ECB()).decryptor()
    unpadder = padding.PKCS7(_BLOCK_BYTES * 8).unpadder()
    try:
        return (unpadder.update(cipher.update(sealed)) + unpadder.finalize()).decode()
    except ValueError:
        raise WrongKeyError from None
