"""Progressive log-loss on public streams, against the peers' defaults."""

import numpy as np

from benchmarks.harness import Result
from benchmarks.online.data import public, vw_lines
from logmark.online import AdaptiveProbit, OnlineProbit, Validation

STREAMS = ["elec2", "weather", "bank", "obd", "credit"]
CREDIT_COLUMNS = ["A1", "A4", "A5", "A7", "A9", "A10", "A12", "A13"]


def replay(rows, labels, delay, predict, learn):
    chances = []
    for number, row in enumerate(rows):
        chances.append(predict(row))
        if number >= delay:
            learn(rows[number - delay], labels[number - delay])
    return np.array(chances, float)


def vowpal_wabbit(X, y, delay):
    import vowpalwabbit

    model = vowpalwabbit.Workspace("--loss_function logistic --link logistic --quiet")
    lines, signs = vw_lines(X).to_list(), (2 * y - 1).tolist()
    return replay(lines, signs, delay, model.predict, lambda line, sign: model.learn(f"{sign} {line}"))


def one_hot(row):
    return {
        f"{k}={v}" if isinstance(v, str) else k: 1 if isinstance(v, str) else v
        for k, v in row.items()
        if v is not None
    }


def river_logistic(X, y, delay):
    from river import linear_model, preprocessing

    scaler, model = preprocessing.StandardScaler(), linear_model.LogisticRegression()
    rows = [
        (
            {k: v for k, v in row.items() if not isinstance(v, str | None)},
            one_hot({k: v for k, v in row.items() if isinstance(v, str)}),
        )
        for row in X.to_dicts()
    ]

    def learn(row, label):
        scaler.learn_one(row[0])
        model.learn_one(scaler.transform_one(row[0]) | row[1], label)

    return replay(
        rows,
        (y == 1).tolist(),
        delay,
        lambda row: model.predict_proba_one(scaler.transform_one(row[0]) | row[1])[True],
        learn,
    )


def river_adpredictor(X, y, delay):
    from river import linear_model

    deciles = [
        X[name].rank("min") * 10 // (len(X) + 1) for name, kind in X.schema.items() if kind.is_numeric()
    ]
    rows, model = (
        [one_hot(row) for row in X.with_columns(deciles).cast(str).to_dicts()],
        linear_model.AdPredictor(),
    )
    return replay(
        rows, (y == 1).tolist(), delay, lambda row: model.predict_proba_one(row)[True], model.learn_one
    )


def streams():
    rows, gains = [], {0: [], 50: []}
    for delay in gains:
        for name in STREAMS:
            X, y = public(name)
            ours = [model().progressive_proba(X, y, delay) for model in (AdaptiveProbit, OnlineProbit)]
            theirs = [peer(X, y, delay) for peer in (vowpal_wabbit, river_logistic, river_adpredictor)]
            losses = [Validation(y, chances).log_loss for chances in ours + theirs]
            gains[delay].append(1 - losses[0] / min(losses[2:]))
            rows.append([name, delay, *(f"{loss:.4f}" for loss in losses), f"{gains[delay][-1]:.1%}"])
        rows.append(["mean", delay, *[None] * 5, f"{np.mean(gains[delay]):.1%}"])
    return Result(
        "Progressive log-loss on public streams",
        "Every model has its defaults; lower is better. Labels arrive at once or 50 rows late. river's "
        "logistic regression gets scaled numbers and one-hot text. Its AdPredictor takes no numbers, so it "
        "gets their deciles over the whole stream. The mixture's members were chosen on elec2, weather "
        "and bank. Data: Harries (elec2); NOAA, Elwell and Polikar (weather); Moro, Cortez and Rita (bank, "
        "without `duration`); Saito et al. (Open Bandit); Quinlan (credit, shuffled).",
        [
            "stream",
            "delay",
            "AdaptiveProbit",
            "OnlineProbit",
            "Vowpal Wabbit",
            "river logistic",
            "river AdPredictor",
            "AdaptiveProbit below the best peer",
        ],
        rows,
    )


def in_batches(kind, X, y, size):
    model, chances = kind(base_rate=0.5), []
    for start in range(0, len(y), size):
        rows, labels = X[start : start + size], y[start : start + size]
        chances.append(model.predict_proba(rows)[:, 1])
        model.partial_fit(rows, labels)
    return np.concatenate(chances)


def batches():
    rows = []
    for name in STREAMS[:-1]:
        X, y = public(name)
        for size in 100, 1000:
            runs = [in_batches(kind, X, y, size) for kind in (AdaptiveProbit, OnlineProbit)]
            rows.append([name, size, *(f"{Validation(y, chances).log_loss:.4f}" for chances in runs)])
    return Result(
        "Predicting a batch, then learning it",
        "Log-loss of `predict_proba` followed by `partial_fit`, on the streams on which the mixture's "
        "horizons were chosen.",
        ["stream", "rows in a batch", "AdaptiveProbit", "OnlineProbit"],
        rows,
    )


def credit_aucs(epsilon, splits=200):
    X, y = public("credit")
    aucs = []
    for seed in range(splits):
        train, update, test = np.split(np.random.default_rng(seed).permutation(len(y)), [200, 400])
        model = OnlineProbit(epsilon).fit(X[train, CREDIT_COLUMNS], y[train])
        model.partial_fit(X[update, CREDIT_COLUMNS], y[update])
        aucs.append(Validation(y[test], model.predict_proba(X[test, CREDIT_COLUMNS])[:, 1]).auc)
    return np.array(aucs)


def credit():
    results = [(epsilon, credit_aucs(epsilon)) for epsilon in (0.03, 0.07)]
    return Result(
        "Credit approval",
        "Eight text columns of Quinlan's data. OnlineProbit learns 200 rows, then 200 more, and is tested "
        "on the other 290, over 200 random splits.",
        ["epsilon", "mean AUC", "standard deviation"],
        [[epsilon, f"{aucs.mean():.4f}", f"{aucs.std():.4f}"] for epsilon, aucs in results],
    )
