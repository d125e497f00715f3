"""A spin box for a number that Supple can choose by itself."""

from typing import Any

from magicgui.widgets import FloatSpinBox


class AutoBox(FloatSpinBox):
    """Its lowest value reads as `text`, and stands for None. magicgui's integer box cannot show a text."""

    def __init__(self, text: str = "auto", *, decimals: int = 0, **options: Any) -> None:
        super().__init__(value=options.get("min", 0), step=10**-decimals, **options)
        self.native.setDecimals(decimals)
        self.native.setSpecialValueText(text)
        self.native.setKeyboardTracking(False)

    @property
    def number(self) -> float | None:
        if self.value == self.min:
            return None
        return float(self.value) if self.native.decimals() else round(self.value)
