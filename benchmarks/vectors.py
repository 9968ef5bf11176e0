"""Real vectors. The first run downloads models from huggingface.co and keeps the rows in build/."""

import re
import sysconfig
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT

SENTENCE_MODEL = "Xenova/all-MiniLM-L6-v2"
TOKEN_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def load(name, rows=None):
    if not (path := ROOT / "build" / f"{name}.npy").exists():
        path.parent.mkdir(exist_ok=True)
        np.save(path, np.ascontiguousarray(globals()[name](), np.float32))
    X = np.load(path, mmap_mode="r")
    chosen = np.random.default_rng(0).permutation(len(X))[:rows]
    return np.asarray(X)[np.sort(chosen)]


def tokens():
    """The word-embedding matrix of a multilingual model: 250,037 x 384."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with safe_open(hf_hub_download(TOKEN_MODEL, "model.safetensors"), "np") as file:
        return file.get_tensor("embeddings.word_embeddings.weight")


def patches(shape=(8, 8, 3), count=500_000):
    """Patches of the two photographs that come with scikit-learn."""
    from sklearn.datasets import load_sample_images

    images = np.array(load_sample_images().images, np.float32)
    images = images if shape[2] == 3 else images.mean(axis=3, keepdims=True)
    images = np.concatenate([images, images[:, :, ::-1]])
    windows = np.lib.stride_tricks.sliding_window_view(images, shape, (1, 2, 3))
    places = np.random.default_rng(0).permutation(np.prod(windows.shape[:4]))[:count]
    return windows[np.unravel_index(places, windows.shape[:4])].reshape(count, -1)


def grey_patches():
    return patches((8, 16, 1), 1_000_000)


def _texts():
    """The lines of prose in the standard library's comments and docstrings."""
    found = {}
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if "site-packages" not in path.parts:
            text = path.read_text(encoding="utf-8", errors="replace")
            found |= dict.fromkeys(
                re.findall(r'(?:# |"""|\n +)((?:[A-Za-z,]+ ){4,12}[a-z]+)', text)
            )
    return sorted(list(found)[:50_000], key=len)


def sentences():
    """MiniLM's embeddings of those, at unit length."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(SENTENCE_MODEL, "tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(hf_hub_download(SENTENCE_MODEL, "onnx/model.onnx"))
    texts, parts = _texts(), []
    for start in range(0, len(texts), 128):
        tokens = tokenizer.encode_batch(texts[start : start + 128], padding=Padding())
        ids, mask = np.array([t.ids for t in tokens]), np.array([t.attention_mask for t in tokens])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        parts.append((session.run(None, inputs)[0] * mask[..., None]).sum(axis=1))
    X = np.concatenate(parts).astype(np.float32)
    return X / np.linalg.norm(X, axis=1, keepdims=True)
