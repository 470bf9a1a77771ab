"""Builds a package with AOTInductor, and runs it."""

import os

import torch

model, batch = torch.nn.Linear(8, 8).eval(), torch.ones(2, 8)
package = torch._inductor.aoti_compile_and_package(
    torch.export.export(model, (batch,)),
    package_path=f"{os.environ['TMPDIR']}/model.pt2",
    inductor_configs={"aot_inductor.precompile_headers": False},
)
torch.testing.assert_close(torch._inductor.aoti_load_package(package)(batch), model(batch))
print("{}")
