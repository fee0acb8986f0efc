"""The lab's format, ``dendmem analyze`` and the figures, on a made-up folder of two areas."""

import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
import xarray as xr
from scipy.io import savemat

from brian_dendmem.analysis import open_analysis, planted_activity, save_activity
from brian_dendmem.recordings import areas_in, load_recordings
from brian_dendmem.tasks import CONDITIONS

LIST = "ODRdistVar_listofneurons.xlsx"
FIELDS = [(name, object) for name in ("TS", "Cue_onT", "Sample_onT")]


def write(path, classes):
    cells = np.empty(len(classes), [("ntr", object)])
    for index, trials in enumerate(classes):
        cells[index] = (np.array(trials, FIELDS) if trials else np.zeros((1, 0)),)
    path.parent.mkdir(exist_ok=True)
    savemat(path, {"MatData": {"class": cells} if classes else []}, do_compression=True)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    rng = np.random.default_rng(0)

    def trial(gap=2.03):
        return rng.uniform(0, 6, 6), 1.2, 1.2 + gap

    folder, book = tmp_path_factory.mktemp("lab"), openpyxl.Workbook()
    for area in ("PFC", "PPC"):
        sheet = book.create_sheet(area)
        sheet.append(["Session", "Neuron"])
        for neuron in range(5):
            sheet.append([f"{area}_2", neuron])
            classes = [[trial(), trial(), trial(2.5)] for _ in range(20)]
            errors = [[], [trial()], [trial(), trial()]]
            if neuron == 4:
                known = np.array([1.2, 1.21, 3.71]), 1.2, 3.7
                classes, errors = [[], [], [known], [([], 1.2, 3.23), ([1.0], [], [])]], []
            write(folder / "ODRdistVar_Correct" / f"{area}_2_{neuron}.mat", classes)
            write(folder / "ODRdistVar_Error" / f"{area}_2_{neuron}_err.mat", errors)
    book.save(folder / LIST)
    return folder


def test_ragged_files(lab):
    assert areas_in(lab) == ["PFC", "PPC"]
    activity = load_recordings(lab, "ppc")
    assert activity.notnull().all("time").sum("trial").values.tolist() == [63] * 4 + [2]
    silent, known = activity.sel(unit="PPC_2_4").dropna("trial").sortby("second")
    assert (known.context, known["first"], known["second"]) == ("R1", 0, 315)
    assert known[known > 0].to_series().to_dict() == {0.025: 40, 2.025: 20}
    assert not silent.any()
    assert "error trials are empty: PPC_2_4" in activity.notes
    assert "1 trials that lack a stimulus's onset, in units: PPC_2_4" in activity.notes
    assert load_recordings(lab, errors=False).correct.all()


def test_analyze_a_folder(lab, dendmem, tmp_path):
    done = dendmem("analyze", lab, "--area", "PPC", "--splits", 2, "-o", "out.nc", "--plot")
    assert done.exit_code == 0, done.output
    assert "Left out 1 of 5 units" in done.output
    assert (tmp_path / "out.png").stat().st_size > 50_000
    result = xr.load_dataset("out.nc")
    assert result.decoding.dims == ("context", "stimulus", "train_time", "test_time")
    assert result.rotation_angle.epoch.values.tolist() == [
        "stimulus1",
        "delay1",
        "stimulus2",
        "delay2",
    ]
    assert (result.n_units, result.source, result.verdict) == (4, "PPC", "none")
    assert result.errors_rotation.shape == (2, 4)
    before = (tmp_path / "out.nc").read_bytes()
    again = dendmem("analyze", lab, "-o", "out.nc")
    assert (again.exit_code, (tmp_path / "out.nc").read_bytes()) == (2, before)
    assert "--overwrite" in again.stderr


def test_analyze_network_rates_in_two_groups(dendmem):
    activity = planted_activity("Pre-allocate", 12, 4, rate=0, spikes=False)
    noisy = activity.copy(data=activity + np.random.default_rng(0).normal(size=activity.shape))
    save_activity(noisy.assign_coords(late=noisy.trial >= 32), "net.nc")
    done = dendmem("analyze", "net.nc", "--splits", 1, "--compare", "late")
    assert "Verdict: Pre-allocate" in done.output
    result = open_analysis("net-analysis.nc")
    assert (result.groups_fit.idxmax("template") == "Pre-allocate").all()
    assert "rotation_poisson" not in result


def test_analyze_a_table_with_own_names_and_delay(dendmem, tmp_path):
    rng, lines = np.random.default_rng(0), ["cell,trial,time,context,first,second"]
    for unit, index in np.ndindex(3, 32):
        context, first, second = CONDITIONS[index % 16]
        lines += [f"{unit},{index},{t},{context},{first},{second}" for t in rng.uniform(-1, 3, 4)]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    done = dendmem("analyze", "t.csv", "--splits", 1, "--column", "unit=cell", "--delay", 1)
    assert done.exit_code == 0, done.output
    result = open_analysis("t-analysis.nc")
    assert (result.n_units, result.time[-1]) == (3, 2.8)


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "headless": lambda path: path.write_bytes(path.read_bytes()[:128]),
    "empty": lambda path: path.write_bytes(b""),
    "text": lambda path: path.write_text("<html>Not Found</html>" * 20),
    "foreign": lambda path: savemat(path, {"MatData": np.eye(3)}, appendmat=False),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "name", ["ODRdistVar_Correct/PFC_2_1.mat", "ODRdistVar_Error/PFC_2_0_err.mat", LIST]
)
def test_a_bad_file_is_named(lab, dendmem, tmp_path, name, damage):
    DAMAGE[damage](shutil.copytree(lab, tmp_path / "copy") / name)
    done = dendmem("analyze", "copy", "-o", "out.nc")
    assert done.exit_code == 2
    assert done.stderr.startswith(f"Error: copy/{name}: ")
    assert not (tmp_path / "out.nc").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv: does not exist"),
        (["a.xlsx"], "a.xlsx: is not a folder of recordings"),
        (["a.csv"], "a.csv: is not UTF-8"),
        (["a.nc"], "a.nc: is not a whole NetCDF"),
        (["a.nc", "--area", "PFC"], "--area does not apply"),
        (["a.nc", "-o", "a.nc", "--overwrite"], "is the source too"),
        (["a.nc", "-o", "a.csv/out.nc"], "cannot be written"),
        (["a.csv", "--column", "unit"], "expected NAME=YOURS"),
        (["a.csv", "--compare", "time"], "the name is taken"),
        (["lab", "--area", "V1"], "holds no area 'V1', only PFC, PPC"),
        (["lab", "--compare", "stimulated"], "unknown label of the trials"),
    ],
)
def test_bad_arguments(lab, dendmem, tmp_path, arguments, message):
    (tmp_path / "lab").symlink_to(lab)
    for name in ("a.xlsx", "a.csv", "a.nc"):
        (tmp_path / name).write_bytes(b"\xff\xfe\x00\x01")
    done = dendmem("analyze", *arguments)
    assert done.exit_code == 2
    assert message in done.stderr


def test_figures_show_each_area(lab):
    from brian_dendmem.builtin_figures import rep_fig2, rep_fig3, rep_fig6
    from brian_dendmem.builtin_figures._sources import Sources

    for module in (rep_fig2, rep_fig3, rep_fig6):
        figure = module.draw(Sources(recordings=lab, splits=2, progress=False))
        titles = " ".join(ax.get_title("left") for ax in figure.axes)
        assert titles.count("PFC") == titles.count("PPC") > 2
        assert all(ax.has_data() for ax in figure.axes)


def test_the_analyses_do_not_import_brian2():
    code = "import sys, brian_dendmem.recordings; sys.exit('brian2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
