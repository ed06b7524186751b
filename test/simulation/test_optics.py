"""Projection and ray tracing, against geometric optics and against each other."""

import numpy as np
import pytest

from swim_pose_ros.model.activity import STROKES
from swim_pose_ros.simulation.animation import Animation
from swim_pose_ros.simulation.camera import aim_cameras, project_points
from swim_pose_ros.simulation.records import FRAME
from swim_pose_ros.simulation.render import BODY_CHANNEL, render_frames
from swim_pose_ros.simulation.scene import Scene
from swim_pose_ros.simulation.swim import simulate
from swim_pose_ros.simulation.venue import create_banners

FRAME_INDEX = 17


def assemble_calm_world(scene):
    """One frame with a flat surface, and with no rope or spray to hide the body."""
    world = Animation(scene).assemble_world(np.array([FRAME_INDEX]))
    for name in ("wave_slope", "wave_height_m", "turbulence", "rope_radius_m", "shadow"):
        world.frames[name] = 0
    world.bodies["wake_speed"] = world.bodies["foam"] = 0
    return world


def render_image(world, scene, subdivision_count=0):
    return render_frames(world, create_banners(0), scene.size, subdivision_count)[0]


def sample_pixels(image, points_px):
    return image[tuple(points_px.astype(int).T[::-1])]


@pytest.mark.parametrize("refractive_index", [1, 1.333, 1.6])
@pytest.mark.parametrize("incidence_deg", [25, 50, 75])
def test_points_on_a_refracted_ray_share_the_pixel_of_its_entry(refractive_index, incidence_deg):
    frames = np.zeros(1, FRAME)
    frames["focal"], frames["refractive_index"] = 0.8, refractive_index
    aim_cameras(frames, np.array([[0, 0, 3.0]]), np.array([[0, 3.0, 0]]), 0)
    incidence = np.radians(incidence_deg)
    refraction = np.arcsin(np.sin(incidence) / refractive_index)
    depths_m = np.array([0, 0.1, 0.7, 2])
    y_m = 3 * np.tan(incidence) + depths_m * np.tan(refraction)
    (projected,) = project_points(frames, np.stack([0 * y_m, y_m, -depths_m], axis=-1)[None])
    expected = (0, -0.8 * np.tan(incidence - np.pi / 4))
    assert projected[:, :2] == pytest.approx(np.tile(expected, (4, 1)), abs=1e-4)


@pytest.mark.parametrize("stroke", STROKES)
@pytest.mark.parametrize("underwater", [False, True])
def test_true_pixels_lie_on_the_rendered_body(stroke, underwater):
    scene = Scene(stroke, underwater=underwater, following=True, view_m=3.5)
    swim = simulate(scene)
    mask = render_image(assemble_calm_world(scene), scene)[..., BODY_CHANNEL] == 1
    # Total internal reflection hides from an underwater camera whatever is in the air.
    is_visible = (swim.joints_m[0][FRAME_INDEX, :, 2] < 0) | (not underwater)
    assert is_visible.sum() >= 8
    assert sample_pixels(mask, swim.tracks[0].points_px[FRAME_INDEX, is_visible]).all()
    assert mask.mean() < 0.08


def test_pixels_projected_without_refraction_miss_the_rendered_arm():
    scene = Scene(following=True, view_m=3.5)
    swim = simulate(Scene(following=True, view_m=3.5, refractive_index=1))
    mask = render_image(assemble_calm_world(scene), scene)[..., BODY_CHANNEL] == 1
    deepest = swim.joints_m[0][FRAME_INDEX, :, 2].argmin()
    assert not sample_pixels(mask, swim.tracks[0].points_px[FRAME_INDEX])[deepest]


def test_the_surface_mirrors_a_body_to_an_underwater_camera():
    scene = Scene(underwater=True, following=True, view_m=3.5, size=(320, 180))
    world = assemble_calm_world(scene)
    sunk_m = np.array([0, 0, 0.4], np.float32)
    for records, names in (
        (world.capsules, ("start", "end")),
        (world.bodies, ("box_min", "box_max")),
    ):
        for name in names:
            records[name] -= sunk_m
    world.frames["focal"] /= 2
    pelvis_m = world.bodies["pelvis"][0].astype(float) - sunk_m
    points_m = np.array([pelvis_m, pelvis_m * (1, 1, -1), pelvis_m * (1, 1, 0)])
    points_px = 320 * project_points(world.frames, points_m[None])[0, :, :2] + (160, 90)

    image = render_image(world, scene)
    world.frames["stop_body"] = 0
    change = np.abs(image[..., :3] - render_image(world, scene)[..., :3].astype(int)).max(axis=-1)
    body, reflection, between = sample_pixels(change, points_px)
    assert min(body, reflection) > 50
    assert between == 0
    assert sample_pixels(image[..., BODY_CHANNEL], points_px).tolist() == [1, 0, 0]


@pytest.mark.parametrize("underwater", [False, True])
def test_subdivision_approximates_tracing_every_pixel(underwater):
    scene = Scene(underwater=underwater, following=True, view_m=4, size=(481, 270))
    world = Animation(scene).assemble_world(np.array([FRAME_INDEX]))
    exact, adaptive = (render_image(world, scene, count).astype(int) for count in (0, 2))
    assert np.array_equal(adaptive[::4, ::4], exact[::4, ::4])
    assert 0 < np.abs(adaptive - exact)[..., :3].mean() < 0.02 * 255
    body, adaptive_body = exact[..., BODY_CHANNEL] > 0, adaptive[..., BODY_CHANNEL] > 0
    assert (body & adaptive_body).sum() > 0.95 * (body | adaptive_body).sum()
