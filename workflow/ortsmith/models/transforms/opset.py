"""Raising a model's opset."""

from onnx import ModelProto, helper, version_converter

from ortsmith.models.transforms.graphs import StepError, opset_of
from ortsmith.models.transforms.transform import Context, Transform


class RaiseOpset(Transform):
    name = "opset"

    def apply(self, model: ModelProto, options: int, context: Context) -> ModelProto:
        if (current := opset_of(model)) >= options:
            raise StepError(f"the model has opset {current} already, and an opset can only be raised. Remove the step.")
        if model.functions:
            from onnx.inliner import inline_local_functions

            model = inline_local_functions(model)  # the converter would drop them
        try:
            raised = version_converter.convert_version(model, options)
        except Exception as error:  # its C++ failures have no closer common base
            cause = str(error).rpartition("failed: ")[2].strip().rstrip(".")
            raise StepError(
                f"cannot raise opset {current} to {options}: {cause}. Export the model with that opset."
            ) from error
        raised.ir_version = max(model.ir_version, helper.find_min_ir_version_for([helper.make_opsetid("", options)]))
        return raised
