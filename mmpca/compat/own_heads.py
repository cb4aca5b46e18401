"""An `EncoderDecoder` with one of our heads becomes the segmentor that the head asks for.

So swapping the head into a config needs no other edit. Models with other heads are unaffected.
"""

import functools

from mmseg.models import EncoderDecoder

_upstream_init = EncoderDecoder.__init__


@functools.wraps(_upstream_init)
def _init(self: EncoderDecoder, *args: object, **kwargs: object) -> None:
    _upstream_init(self, *args, **kwargs)
    if type(self) is EncoderDecoder and hasattr(self.decode_head, 'segmentor_class'):
        self.__class__ = self.decode_head.segmentor_class
        self.connect_parts()


EncoderDecoder.__init__ = _init
