from .change import Vigil as Vigil
from .follow import watch as watch
from .lookout import Lookout as Lookout
from .recent import Recent as Recent
from .track import Track as Track
from .watcher import Watcher as Watcher
