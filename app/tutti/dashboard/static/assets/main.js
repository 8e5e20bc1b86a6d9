import { session } from "./api.js";
import { datasetPage, datasetsPage } from "./pages/datasets.js";
import { jobPage, jobsPage } from "./pages/jobs.js";
import { modelPage, modelsPage } from "./pages/models.js";
import { reportPage } from "./pages/report.js";
import { trafficPage } from "./pages/traffic.js";
import { analysePage } from "./pages/analyse.js";
import { trainPage } from "./pages/train.js";
import { predictPage } from "./pages/predict.js";
import { detailsPage } from "./pages/version.js";
import { refresh, startRouter } from "./router.js";
import { startTheme } from "./theme.js";

const byId = (id) => document.getElementById(id);

byId("skip").addEventListener("click", () => byId("page").focus());
byId("sign-out").addEventListener("click", () => {
  session.signOut();
  refresh();
});

startTheme(byId("theme"));
startRouter({
  datasets: datasetsPage,
  "datasets/*": datasetPage,
  "datasets/*/train": trainPage,
  "datasets/*/analyse": analysePage,
  jobs: jobsPage,
  "jobs/*": jobPage,
  models: modelsPage,
  "models/*": modelPage,
  "models/*/traffic": trafficPage,
  "models/*/versions/*": reportPage,
  "models/*/versions/*/try": predictPage,
  "models/*/versions/*/details": detailsPage,
});
