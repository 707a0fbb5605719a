CREATE TABLE `firn_records` (
  `k` varbinary(200) NOT NULL,
  `v` mediumblob NOT NULL,
  PRIMARY KEY (`k`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `firn_records` VALUES ('orders/namespace','{\"v\":1,\"layout\":\"time=41,worker=10,seq=12,tick=1ms,epoch=915148800000\",\"pool\":\"4-7\",\"floor\":\"131909183078412345\",\"holder\":{\"host\":\"vm\",\"pid\":11733},\"written\":\"2026-12-31T05:06:27.6219335Z\",\"token\":\"DR2UASDOGZYZKEMOVRLU\"}\n');
INSERT INTO `firn_records` VALUES ('orders/tags/name/invoice','{\"version\":1,\"tag\":\"invoice\",\"next\":1004,\"step\":1000,\"offset\":1,\"increment\":1,\"written\":\"2026-12-31T05:06:27.865Z\",\"token\":\"TWZKAT5AR3BNI3CTHNJJ3EOHVI\"}');
INSERT INTO `firn_records` VALUES ('orders/workers/5','{\"v\":1,\"mark\":\"3618999450621192\",\"until\":\"2026-12-31T05:06:27.749Z\",\"released\":true,\"holder\":{\"host\":\"vm\",\"pid\":11745},\"written\":\"2026-12-31T05:06:27.749Z\",\"token\":\"DAJJOOYIMXVLBYQLGKIT.3ZDHIMYK5OM5TPMFNUNE\"}\n');
