from replytree.pipeline.store.tombstones.erasure import erase as erase
