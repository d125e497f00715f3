"""The table of pairs."""

import math
import re
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_supple._compute.core.errors import InputError
from napari_supple._workflows.summaries import rounded, unit_of
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import MOVING, SIDE_NAMES, SIDES, Pair

NAME, ON, PIN, ERROR, STATE = range(5)
_SWITCHES = {ON: "active", PIN: "pinned"}
_HEADERS = (
    ("Name", "Double-click to rename."),
    ("On", "A pair that is off takes no part in the fit."),
    ("Pin", "The warp meets a pinned pair exactly."),
    ("Error", "How far the pair lands from where the other pairs put it."),
    ("State", "A suspect contradicts the other pairs, and is left out unless it is pinned."),
)
Role, Flag = Qt.ItemDataRole, Qt.ItemFlag


class PairModel(QAbstractTableModel):
    def __init__(self, parent: QTableView, bench: Workbench, on_failure: Callable[[BaseException], None]) -> None:
        super().__init__(parent)
        self._bench, self._on_failure = bench, on_failure
        self.rows: list[Pair] = []
        self._order = NAME, False

    def refresh(self) -> None:
        column, descending = self._order
        rows = sorted(self._bench.pairs, key=lambda pair: self._key(pair, column), reverse=descending)
        if rows and [pair.id for pair in rows] == [pair.id for pair in self.rows]:
            self.rows = rows
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, STATE))
        else:
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, ERROR, ERROR)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._order = column, order == Qt.SortOrder.DescendingOrder
        self._bench.restyled.emit()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Any = None) -> int:
        return len(_HEADERS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        (title, tip), moving = _HEADERS[section], self._bench.geometries[MOVING]
        if section == ERROR and moving:
            title += f" ({unit_of(moving.grid)})"
        return title if role == Role.DisplayRole else tip

    def flags(self, index: Any) -> Qt.ItemFlag:
        extra = {NAME: Flag.ItemIsEditable, ON: Flag.ItemIsUserCheckable, PIN: Flag.ItemIsUserCheckable}
        return Flag.ItemIsEnabled | Flag.ItemIsSelectable | extra.get(index.column(), Flag.NoItemFlags)

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        pair, column = self.rows[index.row()], index.column()
        if column in _SWITCHES:
            checked = Qt.CheckState.Checked if getattr(pair, _SWITCHES[column]) else Qt.CheckState.Unchecked
            return checked if role == Role.CheckStateRole else None
        if role == Role.ForegroundRole and self._state(pair) == "suspect":
            return QColor("#f03c3c")
        if role not in (Role.DisplayRole, Role.EditRole):
            return None
        if column == ERROR:
            return "" if math.isnan(error := self._error(pair)) else rounded(error)
        return pair.name if column == NAME else self._state(pair)

    def setData(self, index: Any, value: Any, role: int = Role.EditRole) -> bool:
        pair, column = self.rows[index.row()], index.column()
        if column in _SWITCHES:  # A box in a selected row sets all selected rows.
            ids = self._bench.selected if pair.id in self._bench.selected else [pair.id]
            self._bench.update(ids, **{_SWITCHES[column]: Qt.CheckState(value) == Qt.CheckState.Checked})
        elif name := str(value).strip():
            try:
                self._bench.update([pair.id], name=name)
            except InputError as error:
                self._on_failure(error)
        return True

    def _error(self, pair: Pair) -> float:
        return self._bench.solution.error(pair) if self._bench.solution else math.nan

    def _state(self, pair: Pair) -> str:
        if not pair.complete:
            return f"no {SIDE_NAMES[pair.points.index(None)]}"
        if self._bench.solution and self._bench.solution.suspects(pair):
            return "rejected" if pair.automatic else "suspect"
        return "automatic" * pair.automatic

    def _key(self, pair: Pair, column: int) -> Any:
        if column == NAME:
            return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", pair.name.casefold()))]
        if column == ERROR:
            return -1 if math.isnan(error := self._error(pair)) else error
        return self._state(pair) if column == STATE else getattr(pair, _SWITCHES[column])


class PairTable(QTableView):
    """A row selects and shows its pair, and the reverse."""

    def __init__(self, bench: Workbench, on_failure: Callable[[BaseException], None]) -> None:
        super().__init__()
        self._bench, self._refreshing = bench, False
        self.pairs = PairModel(self, bench, on_failure)
        self.setModel(self.pairs)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked | QAbstractItemView.EditTrigger.EditKeyPressed)
        self.setShowGrid(False)
        self.setMinimumHeight(110)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(20)
        self.horizontalHeader().setMinimumSectionSize(30)
        for column, width in ((ON, 42), (PIN, 42), (ERROR, 84), (STATE, 84)):
            self.setColumnWidth(column, width)
        self.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.sortByColumn(NAME, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.selectionModel().selectionChanged.connect(self._select)

    def refresh(self) -> None:
        self._refreshing = True
        self.pairs.refresh()
        if self._selected_ids() != (chosen := set(self._bench.selected)):
            selection = QItemSelection()
            for row, pair in enumerate(self.pairs.rows):
                if pair.id in chosen:
                    selection.select(self.pairs.index(row, NAME), self.pairs.index(row, STATE))
            self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
            self.scrollTo(next(iter(selection.indexes()), QModelIndex()))
        self._refreshing = False

    def _selected_ids(self) -> set[int]:
        return {self.pairs.rows[index.row()].id for index in self.selectionModel().selectedRows()}

    def _select(self) -> None:
        if not self._refreshing:
            self._bench.select(sorted(self._selected_ids()), seek=SIDES)
