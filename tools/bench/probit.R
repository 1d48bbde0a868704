# Arguments: a file of doubles, which holds the design by columns and then the responses; and the
# number of rows. Prints the quickest of five fits in seconds, and then the coefficients.
arguments <- commandArgs(trailingOnly = TRUE)
table <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), as.integer(arguments[2]))
design <- table[, -ncol(table)]
responses <- table[, ncol(table)]
seconds <- Inf
for (attempt in 1:5) {
  timing <- system.time(
    fit <- brglm2::brglmFit(design, responses, family = binomial("probit"), control = list(type = "AS_mean"))
  )
  seconds <- min(seconds, timing[["elapsed"]])
}
cat(format(c(seconds, coef(fit)), digits = 15))
