"""``method="auto"``: a geometry that is built once without labels, and then solved with them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from owcd.clustering.bursts import Bursts
from owcd.clustering.classifier import Classifier, Neighbours
from owcd.clustering.earlier import Earlier
from owcd.clustering.familiarity import Familiarity, Reference
from owcd.clustering.geometry import Geometry
from owcd.clustering.kernel import KnownClasses, fit_known_classes
from owcd.clustering.questions import order_questions
from owcd.clustering.solving import Solution, Wanted, solve
from owcd.clustering.sphere import Sphere
from owcd.clustering.subjects import Subjects, frame_membership
from owcd.clustering.tuning import TUNING, Tuning
from owcd.ops.kmeans import class_sums

SUBJECTS_FOR_A_CLASS = 3  # with fewer for each class that is asked for, bursts were classes


class Collection:
    """The rows ``features [N, D]`` on a sphere, and all that is known of them without labels.

    `study` builds the geometry when it is first needed, and again only if the subjects change.
    """

    def __init__(self, features: np.ndarray, seed: int = 0, tuning: Tuning = TUNING) -> None:
        self.sphere, self.seed, self.tuning = Sphere.fit(features), seed, tuning
        self.features = torch.from_numpy(self.sphere.project(features)).float()
        self._bursts = Bursts(self.features)
        self._last: Study | None = None

    @torch.no_grad()
    def study(
        self,
        labels: np.ndarray,
        groups: np.ndarray | None = None,
        least_classes: int = 1,
        say: Callable[[str], None] = lambda text: None,
    ) -> "Study":
        """``labels [N]`` holds -1 or 0 to K_o - 1. Without ``groups [N]``, bursts are noticed."""
        subjects = self._subjects(labels, groups, least_classes, say)
        self._bursts.free_rows()
        if self._last and self._last.subjects.of_row.equal(subjects.of_row):
            geometry, reference = self._last.geometry, self._last.reference
        else:
            self._last = None  # frees its memory first
            geometry = Geometry.build(
                features=subjects.average(self.features),
                seed=self.seed,
                say=say,
                neighbours=self._bursts.known_neighbours(),
            )
            reference = Reference.choose(geometry)
        say("Learning from the labels")
        known = fit_known_classes(geometry.features, geometry.directions, subjects.labels)
        self._last = Study(
            self.features, subjects, geometry, reference, known, self.seed, self.tuning
        )
        return self._last

    def _subjects(
        self,
        labels: np.ndarray,
        groups: np.ndarray | None,
        least_classes: int,
        say: Callable[[str], None],
    ) -> Subjects:
        alone = np.arange(len(labels))
        if groups is not None:
            bursts = self._bursts.split(groups)
        else:
            say("Looking for bursts")
            bursts = self._bursts.find(labels)
            bursts = bursts if bursts.max() >= SUBJECTS_FOR_A_CLASS * least_classes else alone
        subjects = Subjects.form(self.features, bursts, labels)
        room = labels.max() + 1 + int((subjects.labels < 0).sum())
        if len(subjects.labels) < 2 or room < least_classes:
            return Subjects.form(self.features, alone, labels)
        return subjects


class Study(NamedTuple):
    """A collection's subjects with one set of labels. It answers for rows, not for subjects."""

    features: Tensor  # [N, D]
    subjects: Subjects
    geometry: Geometry
    reference: Reference
    known: KnownClasses
    seed: int
    tuning: Tuning

    @torch.no_grad()
    def find_classes(self, wanted: Wanted, earlier: Earlier | None = None) -> Solution:
        """``earlier`` is that of the subjects."""
        labels = self.subjects.labels
        return solve(self.geometry, labels, self.known, wanted, earlier, self.seed, self.tuning)

    def calibrated(self, solution: Solution) -> Tensor:
        """Return the subjects' membership ``[S, K]`` as chances of being right."""
        given = self.subjects.labels[:, None] >= 0
        chances = solution.calibration(solution.membership, solution.hints)
        return torch.where(given, solution.membership, chances)

    def row_membership(
        self, membership: Tensor, judge_alone: Callable[[np.ndarray], np.ndarray]
    ) -> Tensor:
        """Hand the subjects' ``membership [S, K]`` to their rows: ``[N, K]``."""
        of_row = self.subjects.of_row
        rows = membership[of_row]
        frames = (self.subjects.sizes[of_row] > 1).nonzero().flatten()
        if len(frames):
            alone = torch.from_numpy(judge_alone(self.features[frames].numpy())).float()
            rows[frames] = frame_membership(rows[frames], alone)
        return rows

    def questions(self, membership: Tensor) -> Tensor:
        """Return one row of each unlabelled subject, the most useful to label first."""
        order = order_questions(self.geometry, self.subjects.labels, membership, self.known)
        return self.subjects.typical_rows(self.features, self.geometry.features)[order]

    def familiarity(self, membership: Tensor) -> Familiarity:
        return Familiarity.fit(self.reference, self.geometry.directions, membership.argmax(dim=1))

    def cohesion(self, solution: Solution) -> Tensor:
        """A mixed class has unsure rows, and the trees keep its parts apart. Return ``[K]``."""
        sureness, classes = solution.membership.max(dim=1)
        count = solution.membership.shape[1]
        sums, sizes = class_sums(sureness[:, None], classes, count)
        together = self.geometry.hierarchy.togetherness(classes.numpy(), count, solution.grain)
        cohesion = sums[:, 0] / sizes * torch.from_numpy(together).float() ** 0.3
        return torch.ones(count) if solution.calibration.is_clear else cohesion

    def classifier(self, solution: Solution) -> Classifier:
        rows, kernel = self.reference.rows, self.known.kernel
        coefficients = self.tuning.kernel_weight * kernel.coefficients
        neighbours = Neighbours(
            directions=self.geometry.directions[rows],
            classes=solution.membership[rows].argmax(dim=1),
            new_hints=solution.hints.new[rows],
            vote=torch.tensor(self.tuning.vote),
        )
        return Classifier(
            space=self.geometry.space,
            kernel=kernel._replace(coefficients=coefficients),
            mixture=solution.mixture,
            neighbours=neighbours,
            calibration=solution.calibration,
        )
