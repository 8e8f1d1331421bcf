"""Every message that factmill reads or writes, the ontology and the error codes."""

from factmill.schemas.asserted import *
from factmill.schemas.base import *
from factmill.schemas.claims import *
from factmill.schemas.curation import *
from factmill.schemas.dead_letters import *
from factmill.schemas.documents import *
from factmill.schemas.errors import *
from factmill.schemas.extraction import *
from factmill.schemas.facts import *
from factmill.schemas.fragments import *
from factmill.schemas.links import *
from factmill.schemas.ontology import *
from factmill.schemas.payloads import *
from factmill.schemas.rejections import *
from factmill.schemas.requests import *
from factmill.schemas.topics import *
