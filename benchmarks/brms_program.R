# Write brms's Stan program, its data, and its parameters' names for the model in request.json.
suppressMessages(library(brms))

request <- jsonlite::read_json("request.json")
frame <- read.csv("frame.csv")
for (name in names(request$levels)) {
  frame[[name]] <- factor(frame[[name]], levels = unlist(request$levels[[name]]))
}
options(contrasts = rep(paste0("contr.", request$contrasts), 2))

is_fixed <- !grepl("~", request$formulas)
fixed <- lapply(strsplit(as.character(request$formulas[is_fixed]), " = "), function(sides) {
  setNames(list(type.convert(sides[2], as.is = TRUE)), sides[1])
})
formulas <- c(lapply(request$formulas[!is_fixed], as.formula), unlist(fixed, recursive = FALSE))
formula <- do.call(bf, c(formulas, nl = request$nonlinear))
prior <- Reduce(`+`, lapply(request$priors, function(p) do.call(set_prior, p)), empty_prior())
functions <- NULL
if (!is.null(request$custom)) {
  own <- lapply(request$custom[c("dpars", "links", "lb", "ub")], function(x) type.convert(unlist(x), as.is = TRUE))
  family <- do.call(custom_family, c(name = "own", own))
  functions <- stanvar(scode = request$custom$stan, block = "functions")
} else if (startsWith(request$family, "mixture(")) {
  family <- suppressMessages(do.call(mixture, as.list(strsplit(gsub("mixture|[() ]", "", request$family), ",")[[1]])))
} else {
  family <- brmsfamily(request$family, request$link)
}
model <- brm(formula, frame, family, prior, stanvars = functions, empty = TRUE)
data <- unclass(standata(model))

# From CmdStan's columns to the names in a brms summary.
labels <- list()
for (design in grep("^X($|_)", names(data), value = TRUE)) {
  b <- sub("^X", "b", design)
  columns <- colnames(data[[design]])
  if (sub("^X", "Kc", design) %in% names(data) || identical(columns, "Intercept")) {
    labels[[paste0(b, "_Intercept")]] <- paste0(b, "_Intercept")
    if (!request$nonlinear) columns <- setdiff(columns, "Intercept")
  }
  for (k in seq_along(columns)) labels[[paste0(b, ".", k)]] <- paste0(b, "_", columns[k])
}
if (!is.null(data$nthres)) labels$b_Intercept <- NULL
for (k in seq_len(max(0, data$nthres))) {
  labels[[paste0("b_Intercept.", k)]] <- paste0("b_Intercept[", k, "]")
}
for (block in split(model$ranef, model$ranef$id)) {
  id <- block$id[1]
  owner <- paste0(block$dpar, block$nlpar)
  effects <- ifelse(owner == "", block$coef, paste0(owner, "_", block$coef))
  for (k in seq_along(effects)) {
    labels[[paste0("sd_", id, ".", k)]] <- paste0("sd_", block$group[1], "__", effects[k])
    for (j in seq_len(k - 1)) {
      labels[[paste0("cor_", id, ".", choose(k - 1, 2) + j)]] <-
        paste0("cor_", block$group[1], "__", effects[j], "__", effects[k])
    }
  }
}
dpars <- brms:::valid_dpars(family)
given <- c("mu", "disc", names(formula$pforms), names(formula$pfix))
if (any(startsWith(given, "theta"))) given <- c(given, grep("^theta", dpars, value = TRUE))
if (!is.null(data$se) && !grepl("sigma", request$formulas[[1]])) given <- c(given, "sigma")
for (name in grep("^mu[0-9]", setdiff(dpars, given), value = TRUE, invert = TRUE)) labels[[name]] <- name

writeLines(stancode(model), "model.stan")
jsonlite::write_json(data, "data.json", auto_unbox = TRUE, digits = NA, na = "string")
jsonlite::write_json(labels, "names.json", auto_unbox = TRUE)
