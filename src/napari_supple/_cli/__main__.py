"""`python -m napari_supple._cli`, for where the `supple` script is not on the path."""

from napari_supple._cli.app import app

if __name__ == "__main__":
    app(prog_name="supple")
