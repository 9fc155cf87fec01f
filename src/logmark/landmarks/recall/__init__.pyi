from .catalogue import write_episodes as write_episodes
from .kinds import organise as organise
from .lookup import search as search
from .lookup import similar as similar
from .taste import Taste as Taste
