"""What hardening leaves in a linked library."""

from elftools.elf.elffile import ELFFile

from ortsmith.tools.platforms.bionic import Library

DF_BIND_NOW = 8


def build_id(path):
    with path.open("rb") as file:
        return next(ELFFile(file).get_section_by_name(".note.gnu.build-id").iter_notes())["n_desc"]


def symbol_names(path):
    with path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        return {symbol.name for symbol in table.iter_symbols()} if table else set()


def assert_hardened_with_symbols(library, symbols):
    assert "__stack_chk_fail" in {name for name, _ in Library.read(library).imports}
    with library.open("rb") as file:
        elf = ELFFile(file)
        assert list(elf.iter_segments("PT_GNU_RELRO"))
        assert next(elf.get_section_by_name(".dynamic").iter_tags("DT_FLAGS"))["d_val"] & DF_BIND_NOW
    assert build_id(library) == build_id(symbols)
    assert symbol_names(symbols) and not symbol_names(library)
