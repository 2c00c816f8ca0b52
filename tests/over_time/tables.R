# The tables of both reference scripts. test_against_r.py makes the same ones.
air <- transform(airquality, t = seq_along(Ozone))
data(EmplUK, package = "plm")
firms <- EmplUK[(EmplUK$firm * 5 + EmplUK$year * 3) %% 7 != 0, ]
mares <- transform(as.data.frame(nlme::Ovary), visit = ave(Time, Mare, FUN = seq_along))
mares <- mares[seq_len(nrow(mares)) %% 7 > 1, ]
