# Trains with cdtau once for each line of settings on standard input. trainers.py drives it.

arguments <- commandArgs(trailingOnly = TRUE)
path <- function(name) file.path(arguments[1], name)
n_rows <- as.integer(arguments[2])
n_visible <- as.integer(arguments[3])
n_hidden <- as.integer(arguments[4])

floats <- function(source, n) readBin(source, "double", n, size = 4)
rows <- floats(path("rows"), n_visible * n_rows)
dim(rows) <- c(n_visible, n_rows)
start <- file(path("start"), "rb")
weights <- floats(start, n_visible * n_hidden)
dim(weights) <- c(n_visible, n_hidden)
visible_bias <- floats(start, n_visible)
hidden_bias <- floats(start, n_hidden)
close(start)

answer <- function(...) {
    cat("answer", ..., "\n")
    flush(stdout())
}
library(cdtau)
cat(sprintf("%s, %s\n", packageVersion("cdtau"), basename(extSoftVersion()[["BLAS"]])))
answer(Sys.getpid())

fields <- list(estimator = "", rate = 0, k = 0, n_rows = 0, epochs = 0, batch_size = 0,
               n_chains = 0, n_threads = 0, seed = 0, resume = 0, saves = 0)
input <- file("stdin", "r")
while (length(line <- readLines(input, 1)) > 0) {
    job <- scan(text = line, what = fields, quiet = TRUE)
    data <- if (job$n_rows == n_rows) rows else rows[, seq_len(job$n_rows)]
    train <- function(method, ...) {
        method(n_visible, n_hidden, data, b0 = fit$b, c0 = fit$c, w0 = fit$w,
               batch_size = job$batch_size, lr = job$rate, niter = job$epochs,
               nchain = job$n_chains, nthread = job$n_threads, eval_freq = 1, ...)
    }
    if (!job$resume) {
        set.seed(job$seed)
        fit <- list(w = weights, b = visible_bias, c = hidden_bias)
    }
    gc()
    begin <- Sys.time()
    fit <- if (job$estimator == "ucd") {
        train(rbm_ucd, min_mcmc = 1, max_mcmc = 100)
    } else {
        train(rbm_cdk, ngibbs = job$k, persistent = job$estimator == "pcd")
    }
    seconds <- as.numeric(Sys.time() - begin, units = "secs")
    if (job$saves) {
        end <- file(path("end"), "wb")
        for (array in fit[c("w", "b", "c")]) writeBin(as.vector(array), end, size = 4)
        close(end)
    }
    answer(seconds, if (is.null(fit$tau)) 0 else mean(fit$tau))
}
