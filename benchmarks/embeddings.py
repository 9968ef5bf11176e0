"""Real sentence embeddings: the standard library's comments and docstrings through MiniLM.

The first run downloads the model from huggingface.co and keeps the embeddings in ``build/``.
"""

import re
import sysconfig
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT, heading, isolated, wanted
from benchmarks.shapes import fit_row, on_file

MODEL = "Xenova/all-MiniLM-L6-v2"
SENTENCES = 20_000
CACHE = ROOT / "build" / "embeddings.npy"


def sentences():
    found = {}
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if "site-packages" not in path.parts:
            text = path.read_text(encoding="utf-8", errors="replace")
            found |= dict.fromkeys(re.findall(r'(?:# |""")([A-Z][a-z]+ [ -~]{20,70}?\.)', text))
    return sorted(list(found)[:SENTENCES], key=len)


def embed():
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    texts, parts = sentences(), []
    for start in range(0, len(texts), 128):
        tokens = tokenizer.encode_batch(texts[start : start + 128], padding=Padding())
        ids, mask = np.array([t.ids for t in tokens]), np.array([t.attention_mask for t in tokens])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        parts.append((session.run(None, inputs)[0] * mask[..., None]).sum(axis=1))
    X = np.concatenate(parts).astype(np.float32)
    CACHE.parent.mkdir(exist_ok=True)
    np.save(CACHE, X / np.linalg.norm(X, axis=1, keepdims=True))
    return {"rows": len(X)}


def run():
    if wanted("embeddings") and (CACHE.exists() or isolated(embed)):
        heading("embeddings: KMeans with defaults", ["rows", "fit", "predict", "transform", "SSE"])
        n, d = np.load(CACHE, mmap_mode="r").shape
        for k in (2, 20, 200, 2000):
            fit_row(f"{n:,} x {d}, k = {k:,}", on_file, str(CACHE), k)
