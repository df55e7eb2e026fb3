# Writes r_designs.json: Rscript tests/design/r_designs.R, in the repository's root, with brms and MASS.
d <- expand.grid(f = c("a", "b", "c", "d e", "z-1"), h = c("p", "q"), stringsAsFactors = TRUE)
d$x <- c(3, -1, 4, 1, -5, 9, 2, -6, 5, 7)
d$g <- rep(c("s1", "s2", "s3"), length.out = 10)
d$y <- seq(10)

contr.half <- function(n, ...) contr.sum(n) / 2
contr.sdif <- MASS::contr.sdif
few <- cbind(c(-1, 1, 0, 0, 0), c(2, 0, -1, 0, 5))
weights <- cbind(`b - a` = c(-1, 1, 0, 0, 0), `c vs (a, b)` = c(-0.5, -0.5, 1, 0, 0),
                 `d - a` = c(-1, 0, 0, 1, 0), last = c(0, 0, -1, -1, 2))
inverse <- MASS::ginv(t(weights))
colnames(inverse) <- colnames(weights)
named <- c("treatment", "sum", "half", "helmert", "sdif", "poly")
codings <- c(lapply(setNames(nm = named), function(name) rep(list(paste0("contr.", name)), 2)),
             list(few = list(few, c(-0.5, 0.5)), comparisons = list(inverse, "contr.sum")))

design <- function(coding, right) {
  contrasts(d$f) <- codings[[coding]][[1]]
  contrasts(d$h) <- codings[[coding]][[2]]
  formula <- as.formula(paste("y ~", right))
  coded <- brms::standata(formula, d)
  frame <- brms::brm(formula, d, empty = TRUE)$ranef
  Z <- unname(sapply(coded[grep("^Z_", names(coded))], c))
  jsonlite::toJSON(digits = 12, auto_unbox = TRUE, list(
    coding = coding, right = right, columns = colnames(coded$X), X = unname(coded$X[, ]),
    varying = I(as.character(frame$coef)), Z = Z))
}
rights <- c("f * h + (f * h | g)", "0 + f * h + (0 + f + h | g)", "h / f + (h:x | g)", "x * f + x:h + (f || g)")
cases <- c(outer(names(codings), rights, Vectorize(design)),
           design("treatment", 'relevel(f, "c") * h + (relevel(h, ref = "q") | g)'),
           design("treatment", '0 + relevel(f, ref = "d e") + (1 | g)'))
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "tests/design/r_designs.json")
