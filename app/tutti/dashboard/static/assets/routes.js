// Every page: its address, the least role that may see it, and its component, which gets the
// address's `:parts` as properties. A page with a `section` is listed in the bar, and the first
// of those that a role may see is its home.

import { AnalysePage } from "./pages/analyses/analyse.js";
import { AuditPage } from "./pages/audit.js";
import { DatasetPage } from "./pages/datasets/columns.js";
import { CorrectPage } from "./pages/datasets/correct.js";
import { DatasetsPage } from "./pages/datasets/list.js";
import { RowsPage } from "./pages/datasets/rows.js";
import { JobPage } from "./pages/jobs/job.js";
import { JobsPage } from "./pages/jobs/list.js";
import { AccuracyPage } from "./pages/models/accuracy.js";
import { ModelsPage } from "./pages/models/list.js";
import { ModelPage } from "./pages/models/overview.js";
import { RolloutsPage } from "./pages/models/rollouts.js";
import { TrafficPage } from "./pages/models/traffic.js";
import { TrainPage } from "./pages/training/train.js";
import { DetailsPage, ScoringPage, TrialPage, VersionPage } from "./pages/versions/version.js";

export const ROUTES = [
  // Datasets
  { path: "datasets", role: "train", page: DatasetsPage, section: "Datasets" },
  { path: "datasets/:id", role: "train", page: DatasetPage },
  { path: "datasets/:id/rows", role: "train", page: RowsPage },
  { path: "datasets/:id/correct", role: "train", page: CorrectPage },

  // Training and jobs
  { path: "datasets/:id/train", role: "train", page: TrainPage },
  { path: "datasets/:id/analyse", role: "train", page: AnalysePage },
  { path: "jobs", role: "train", page: JobsPage, section: "Jobs" },
  { path: "jobs/:id", role: "train", page: JobPage },

  // Models
  { path: "models", role: "predict", page: ModelsPage, section: "Models" },
  { path: "models/:name", role: "predict", page: ModelPage },
  { path: "models/:name/rollouts", role: "predict", page: RolloutsPage },
  { path: "models/:name/traffic", role: "train", page: TrafficPage },
  { path: "models/:name/accuracy", role: "train", page: AccuracyPage },

  // Versions
  { path: "models/:name/versions/:version", role: "predict", page: VersionPage },
  { path: "models/:name/versions/:version/try", role: "predict", page: TrialPage },
  { path: "models/:name/versions/:version/score", role: "predict", page: ScoringPage },
  { path: "models/:name/versions/:version/details", role: "predict", page: DetailsPage },

  // The audit log
  { path: "audit", role: "train", page: AuditPage, section: "Audit" },
];
