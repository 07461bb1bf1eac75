# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils._following import FollowingAction


class ActionModule(FollowingAction):
    """Shows the module's progress."""
