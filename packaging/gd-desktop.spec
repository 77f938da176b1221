# The PyInstaller spec for Linux, Windows and macOS. build.py prepares its inputs and runs it.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files

sys.path.insert(0, SPECPATH)
from build import ICON_PNG, LICENSE_DIRECTORY, SITE_DIRECTORY, get_installed_version
from licensing import collect_licenses
from pruning import EXCLUDED_MODULES, should_bundle, prefer_python_library

VERSION = get_installed_version()
PACKAGE_DIRECTORY = SITE_DIRECTORY / "gd_desktop"


def list_project_modules():
    """Yield every module name. Views are imported dynamically, which PyInstaller cannot detect."""
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        yield ".".join(path.relative_to(SITE_DIRECTORY).with_suffix("").parts).removesuffix(".__init__")


def create_windows_version_info():
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*(int(part) for part in VERSION.split(".")[:3]), 0)
    fields = {"ProductName": "GD Desktop", "FileDescription": "GD Desktop"}
    fields |= {"ProductVersion": VERSION, "FileVersion": VERSION}
    strings = info.StringTable("040904B0", [info.StringStruct(*field) for field in fields.items()])
    english_in_unicode = info.VarStruct("Translation", [0x0409, 0x04B0])
    return info.VSVersionInfo(
        info.FixedFileInfo(filevers=numbers, prodvers=numbers),
        [info.StringFileInfo([strings]), info.VarFileInfo([english_in_unicode])],
    )


def create_executable(name, console):
    return EXE(
        modules,
        analysis.scripts,
        [("X utf8", None, "OPTION")],
        exclude_binaries=True,
        name=name,
        console=console,
        upx=False,
        icon=None if sys.platform == "linux" else str(ICON_PNG),
        version=create_windows_version_info() if sys.platform == "win32" else None,
    )


analysis = Analysis(
    [str(Path(SPECPATH, "entry.py"))],
    pathex=[str(SITE_DIRECTORY)],
    hiddenimports=[*list_project_modules(), "python_calamine"],
    excludes=EXCLUDED_MODULES,
    datas=[
        (str(PACKAGE_DIRECTORY / "resources"), "gd_desktop/resources"),
        *(file for name in ("ziamath", "ziafont", "latex2mathml") for file in collect_data_files(name)),
    ],
)
entries = (*analysis.binaries, *analysis.datas)
files = [prefer_python_library(entry) for entry in entries if should_bundle(entry)]
collect_licenses([*analysis.scripts, *analysis.pure, *files], LICENSE_DIRECTORY)
modules = PYZ(analysis.pure)

# On Windows a program either opens a console or cannot print, so there is one of each.
executables = [create_executable("gd-desktop", console=sys.platform != "darwin")]
if sys.platform == "win32":
    executables.append(create_executable("GD Desktop", console=False))
collection = COLLECT(*executables, files, name="gd-desktop", upx=False)

if sys.platform == "darwin":
    EXPERIMENT = "org.gd-desktop.experiment"
    BUNDLE(
        collection,
        name="GD Desktop.app",
        icon=str(ICON_PNG),
        version=VERSION,
        bundle_identifier="org.gd-desktop.app",
        info_plist={
            "NSPrincipalClass": "NSApplication",
            "CFBundleLocalizations": ["en", "ko"],
            "CFBundleDocumentTypes": [
                {"CFBundleTypeRole": "Editor", "LSItemContentTypes": [EXPERIMENT]}
            ],
            "UTExportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": EXPERIMENT,
                    "UTTypeDescription": "GD Desktop experiment",
                    "UTTypeConformsTo": ["public.json"],
                    "UTTypeTagSpecification": {"public.filename-extension": ["gdx"]},
                }
            ],
        },
    )
