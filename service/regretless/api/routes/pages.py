"""The pages for people. They are public shells, and load nothing from the internet."""

from fastapi import APIRouter, FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def explorer() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Regretless API",
        swagger_js_url="assets/explorer/swagger-ui-bundle.js",
        swagger_css_url="assets/explorer/swagger-ui.css",
        swagger_favicon_url="assets/explorer/favicon-32x32.png",
        swagger_ui_parameters={"validatorUrl": None},
    )


def mount_assets(app: FastAPI) -> None:
    app.mount("/assets/explorer", StaticFiles(packages=[("fastapi_swagger", "resources")]))
