"""Run an exported model through `paddle.inference` on one back end."""

from __future__ import annotations

import os
import tempfile
from typing import Any, Sequence

import numpy as np

from .checks import NotRun, use_device

_PRECISIONS = {"trt_fp32": ("Float32", "FP32"), "trt_fp16": ("Half", "FP16"), "trt_int8": ("Int8", "INT8")}


def require(backend: str) -> None:
    import paddle
    from paddle import inference

    use_device("cpu" if backend in ("cpu", "onednn") else "gpu")
    core = (getattr(paddle, "base", None) or paddle.fluid).core
    if (
        backend == "onednn"
        and not (getattr(core, "is_compiled_with_onednn", None) or core.is_compiled_with_mkldnn)()
    ):
        raise NotRun("this build has no oneDNN")
    if backend in _PRECISIONS and not any(inference.get_trt_compile_version()):
        raise NotRun("this build has no TensorRT")
    paddle.set_device("cpu")  # models are built and exported there


def _config(graph: str, gpu: bool) -> Any:
    from paddle import inference

    config = inference.Config(graph, os.path.splitext(graph)[0] + ".pdiparams")
    if gpu:
        config.enable_use_gpu(256, 0)
    else:
        config.disable_gpu()
    if hasattr(config, "disable_mkldnn"):  # on by default since late 2023
        config.disable_mkldnn()
    return config


def tensorrt_options(backend: str, batch: int) -> dict[str, Any]:
    from paddle import inference

    return {
        "workspace_size": 1 << 30,
        "max_batch_size": batch,
        "min_subgraph_size": 3,
        "precision_mode": getattr(inference.PrecisionType, _PRECISIONS[backend][0]),
        "use_static": False,  # a cached engine would outlive the build that made it
        "use_calib_mode": False,
    }


def is_quantised(graph: str) -> bool:
    """Whether it has ops such as quantize_linear or fake_quantize_abs_max. Both formats spell their names out."""
    with open(graph, "rb") as stream:
        return b"quantize_" in stream.read()


def _converted(graph: str, backend: str, feeds: dict[str, Any], folder: str, without: Sequence[str]) -> str:
    """Convert a PIR model for TensorRT, and return the new graph's file."""
    import paddle

    try:
        from paddle.tensorrt import export

        settings = export.TensorRTConfig(
            inputs=[export.Input(warmup_data=(x, x, x), name=name) for name, x in feeds.items()],
            precision_mode=getattr(export.PrecisionMode, _PRECISIONS[backend][1]),
            save_model_dir=os.path.join(folder, "converted"),
            disable_passes=list(without),
        )
    except (ImportError, AttributeError, TypeError) as error:  # the API came piece by piece
        raise NotRun(f"this build cannot convert PIR models to TensorRT ({error})") from None
    paddle.set_device("gpu")  # the conversion warms up on the current device
    try:
        export.convert(os.path.splitext(graph)[0], settings)
    finally:
        paddle.set_device("cpu")
    return os.path.join(folder, "converted.json")


def _tensorrt_config(
    graph: str, backend: str, feeds: dict[str, Any], folder: str, without: Sequence[str]
) -> Any:
    if backend == "trt_int8" and not is_quantised(graph):
        raise NotRun("the model is not quantised, and TensorRT cannot run it in int8 without calibration")
    if graph.endswith(".json"):
        return _config(_converted(graph, backend, feeds, folder, without), gpu=True)
    shapes, tuning = os.path.join(folder, "shapes.pbtxt"), _config(graph, gpu=True)
    tuning.collect_shape_range_info(shapes)
    _predict(tuning, feeds)  # the file is written when the predictor is freed
    config = _config(graph, gpu=True)
    config.enable_tensorrt_engine(
        **tensorrt_options(backend, max(len(np.atleast_1d(x)) for x in feeds.values()))
    )
    config.enable_tuned_tensorrt_dynamic_shape(shapes, True)
    return config


def _predict_each(config: Any, batches: Sequence[dict[str, Any]]) -> list[list[Any]]:
    from paddle import inference

    predictor, found = inference.create_predictor(config), []
    for feeds in batches:
        for name in predictor.get_input_names():
            if name not in feeds:
                raise NotRun(f"the inputs file has no array named {name}; it has {', '.join(feeds)}")
            predictor.get_input_handle(name).copy_from_cpu(feeds[name])
        predictor.run()
        found.append(
            [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
        )
    return found


def _predict(config: Any, feeds: dict[str, Any]) -> list[Any]:
    return _predict_each(config, [feeds])[0]


def _unoptimised(graph: str) -> Any:
    config = _config(graph, gpu=False)
    config.switch_ir_optim(False)
    if hasattr(config, "set_optimization_level"):  # PIR does not consult the switch above
        config.set_optimization_level(0)
    return config


def reference(graph: str, batches: Sequence[dict[str, Any]]) -> list[list[Any]]:
    """The outputs for each set of inputs, on the CPU and without any pass."""
    return _predict_each(_unoptimised(graph), batches)


def predict(graph: str, backend: str, feeds: dict[str, Any], without: Sequence[str] = ()) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        if backend in _PRECISIONS:
            config = _tensorrt_config(graph, backend, feeds, folder, without)
        else:
            config = _config(graph, gpu=backend == "gpu")
        if backend == "onednn":
            config.enable_mkldnn()
        for name in without:
            config.delete_pass(name)
        return _predict(config, feeds)
