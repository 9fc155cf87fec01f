from .buffer import Recent as Recent
from .drift import Vigil as Vigil
from .entity import Track as Track
from .tail import watch as watch
from .trigger import Lookout as Lookout
from .watcher import Watcher as Watcher
