"""Every write goes through here: it is all or nothing, and replaces neither an input nor a stranger's files."""

from typocombine.storage.documents import digest_files, digest_value, read_document, write_document
from typocombine.storage.files import atomic_file, open_output, read_text, write_text
from typocombine.storage.folders import atomic_folder, protect_folder, refuse_existing
from typocombine.storage.guard import check_output, guarded, inputs_so_far, protect

__all__ = [
    "atomic_file", "atomic_folder", "check_output", "digest_files", "digest_value", "guarded", "inputs_so_far",
    "open_output", "protect", "protect_folder", "read_document", "read_text", "refuse_existing", "write_document",
    "write_text",
]  # fmt: skip
