from .catalogue import write_episodes as write_episodes
from .kinds import organise as organise
from .taste import Taste as Taste
