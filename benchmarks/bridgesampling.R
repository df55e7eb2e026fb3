# The N400's Bayes factor by brms and bridgesampling. Arguments: the data, and draws for each chain.
suppressMessages(library(brms))

arguments <- commandArgs(trailingOnly = TRUE)
frame <- read.csv(arguments[1])
frame$c <- frame$cloze - mean(frame$cloze)
shared <- set_prior("normal(2, 5)", "Intercept") + set_prior("normal(10, 5)", "sigma") +
  set_prior("normal(0, 2)", "sd") + set_prior("lkj(4)", "cor")
seconds <- function() sum(proc.time()[c("user.self", "sys.self")])

weigh <- function(formula, prior) {
  compiled <- brm(formula, frame, prior = prior, save_pars = save_pars(all = TRUE), chains = 0)
  start <- seconds()
  fit <- update(compiled, chains = 4, cores = 1, warmup = 1000,
                iter = 1000 + as.integer(arguments[2]), seed = 1, refresh = 0, recompile = FALSE)
  set.seed(1)
  bridge <- bridge_sampler(fit, silent = TRUE)
  list(log = bridge$logml, error = bridgesampling::error_measures(bridge)$cv,
       cpu = seconds() - start, warmup = sum(rstan::get_elapsed_time(fit$fit)[, "warmup"]))
}

found <- list(
  weigh(n400 ~ c + (c | subj) + (c | item), shared + set_prior("normal(0, 5)", "b")),
  weigh(n400 ~ 1 + (c | subj) + (c | item), shared)
)
jsonlite::write_json(found, "found.json", auto_unbox = TRUE, digits = NA)
