# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..modules.orphan_restore import MODULE
from ..plugin_utils._running.start import ModuleAction


class ActionModule(ModuleAction):
    module = MODULE
