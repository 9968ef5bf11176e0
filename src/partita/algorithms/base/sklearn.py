"""What scikit-learn's own tools ask of an estimator. Nothing here imports it before they do."""

import inspect
import sys
from typing import Any, Self

import numpy as np

from partita.checks import choice
from partita.errors import InputError, NotFittedError

ROUTED = ("fit", "partial_fit", "score")


class SklearnFace:
    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        tags = Tags(estimator_type="clusterer", target_tags=TargetTags(required=False))
        tags.input_tags.sparse = getattr(self, "takes_sparse", False)
        if hasattr(self, "transform"):
            tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags

    def get_metadata_routing(self) -> Any:
        """Which methods want ``sample_weight`` from a pipeline or a search."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):  # the name under which `clone` copies it
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in filter(self._takes_weights, ROUTED):
            getattr(request, method).add_request(param="sample_weight", alias=None)
        return request

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        return self._request("fit", sample_weight)

    def set_partial_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        return self._request("partial_fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        return self._request("score", sample_weight)

    def _takes_weights(self, method: str) -> bool:
        function = getattr(self, method, None)
        return function is not None and "sample_weight" in inspect.signature(function).parameters

    def _request(self, method: str, alias: bool | str | None) -> Self:
        if not self._takes_weights(method):
            raise InputError(f"{type(self).__name__}.{method} takes no sample_weight")
        request = self.get_metadata_routing()
        getattr(request, method).add_request(param="sample_weight", alias=alias)
        self._metadata_request: Any = request
        return self


class FrameOutput:
    """``set_output``, for an estimator with ``transform`` and ``get_feature_names_out``."""

    get_feature_names_out: Any

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make ``transform`` return a "pandas" or a "polars" frame, or by "default" an array."""
        if transform is not None:
            kind = choice("transform", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": kind}  # `clone` copies this name
        return self

    def _framed(self, result: np.ndarray, X: Any) -> Any:
        kind = getattr(self, "_sklearn_output_config", {}).get("transform")
        if kind is None and (sklearn := sys.modules.get("sklearn")) is not None:
            kind = sklearn.get_config()["transform_output"]
        if kind == "pandas":
            import pandas

            index = X.index if hasattr(X, "iloc") else None
            return pandas.DataFrame(result, index, self.get_feature_names_out(), copy=False)
        if kind == "polars":
            import polars

            return polars.DataFrame(result, list(self.get_feature_names_out()), orient="row")
        return result


def not_fitted(message: str) -> NotFittedError:
    """The error, which is also scikit-learn's own if that is loaded, as its users catch that."""
    if (theirs := sys.modules.get("sklearn.exceptions")) is None:
        return NotFittedError(message)
    members = {"__reduce__": lambda error: (not_fitted, error.args)}
    return type("NotFittedError", (NotFittedError, theirs.NotFittedError), members)(message)
